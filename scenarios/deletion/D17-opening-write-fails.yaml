description: If the status that opens a run cannot be written, nothing is made for 15 s.
tags: [deletion, D17]
include: [_base.yaml]
steps:
  - fault: error
    when: {verb: patch, resource: backupinfrastructures, subresource: status}
  - apply: fixtures/shoot.yaml
  - absent: namespace/backup--shoot
    for: 13s
  - expect: requests
    when: {service: s3}
    count: 0
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded, progress: 100}}}
    within: 5s
