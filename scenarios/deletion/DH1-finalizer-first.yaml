description: While the finalizer cannot be stored, nothing is made.
tags: [deletion, DH1]
include: [_base.yaml]
steps:
  - fault: error
    when: {verb: patch, resource: backupinfrastructures, cel: "has(request.body.metadata.finalizers)"}
  - apply: fixtures/shoot.yaml
  - absent: namespace/backup--shoot
    for: 13s
  - expect: requests
    when: {service: s3}
    count: 0
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded, progress: 100}}}
    within: 20s
