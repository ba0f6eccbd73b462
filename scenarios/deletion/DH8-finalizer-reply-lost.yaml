description: A lost reply to removing the finalizer leaves nothing to do.
tags: [deletion, DH8]
include: [_ready.yaml]
steps:
  - fault: lost-reply
    when: {verb: patch, resource: backupinfrastructures, cel: "has(request.body.metadata.finalizers)"}
  - delete: backupinfrastructure/shoot
  - advance: 30s
  - absent: backupinfrastructure/shoot
  - expect: requests
    when: {verb: patch, resource: backupinfrastructures, cel: "has(request.body.metadata.finalizers)"}
    count: 1
  - expect: requests
    when: {verb: create, resource: events}
    count: 0
