description: A status write that meets another writer's is sent again, and both changes survive.
tags: [deletion, D16]
include: [_base.yaml]
steps:
  - hold: parked
    when: {verb: patch, resource: backupinfrastructures, subresource: status, cel: "request.body.status.?lastOperation.?progress.orValue(0) == 50"}
  - apply: fixtures/shoot.yaml
  - status: backupinfrastructure/shoot
    with: {note: theirs}
  - release: parked
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded, progress: 100}, note: theirs}}
    within: 1s
