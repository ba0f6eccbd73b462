description: A lost reply to removing the finalizer leaves nothing to do.
tags: [deletion, DH8]
include: [_ready.yaml]
steps:
  - fault: lost-reply
    when: {verb: patch, resource: backupinfrastructures, cel: "has(request.body.metadata.finalizers)"}
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - advance: 20s
  - expect: requests
    when: {verb: patch, resource: backupinfrastructures, cel: "has(request.body.metadata.finalizers)"}
    count: 1
  - expect: requests
    when: {verb: create, resource: events}
    count: 0
