description: After a crash in the middle of a run, it is finished at once.
tags: [deletion, DH11]
include: [_base.yaml]
steps:
  - fault: crash
    when: {verb: patch, resource: backupinfrastructures, subresource: status, cel: "request.body.status.?lastOperation.?progress.orValue(0) == 50"}
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded, progress: 100}}}
    within: 3s
  - expect: requests
    when: {verb: create, resource: namespaces}
    count: 1
  - expect: requests
    when: {verb: patch, resource: backupinfrastructures, subresource: status, cel: "request.body.status.?lastOperation.?progress.orValue(0) == 1"}
    count: 1
