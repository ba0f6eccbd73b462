description: A conflict on removing the finalizer does not repeat the deletion.
tags: [deletion, DH8]
include: [_ready.yaml]
steps:
  - fault: conflict
    when: {verb: patch, resource: backupinfrastructures, cel: "has(request.body.metadata.finalizers)"}
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: requests
    when: {verb: patch, resource: backupinfrastructures, cel: "has(request.body.metadata.finalizers)"}
    count: 2
  - expect: requests
    when: {verb: patch, resource: backupinfrastructures, subresource: status, cel: "request.body.status.?lastOperation.?progress.orValue(0) == 33"}
    count: 1
