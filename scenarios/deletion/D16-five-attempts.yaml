description: Five conflicts in a row end the attempts until the next try.
tags: [deletion, D16]
include: [_base.yaml]
steps:
  - fault: conflict
    when: {verb: patch, resource: backupinfrastructures, subresource: status}
    times: 5
  - apply: fixtures/shoot.yaml
  - advance: 10s
  - expect: requests
    when: {verb: patch, resource: backupinfrastructures, subresource: status}
    count: 5
  - absent: namespace/backup--shoot
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded, progress: 100}}}
    within: 20s
