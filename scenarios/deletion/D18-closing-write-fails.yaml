description: A failed closing write is retried after 15 s, and makes no second bucket.
tags: [deletion, D18]
include: [_base.yaml]
steps:
  - fault: error
    when: {verb: patch, resource: backupinfrastructures, subresource: status, cel: "request.body.status.?lastOperation.?progress.orValue(0) == 100"}
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Processing, progress: 50}}}
    for: 13s
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded, progress: 100}}}
    within: 20s
  - expect: requests
    when: {service: s3, verb: create-bucket}
    count: 1
