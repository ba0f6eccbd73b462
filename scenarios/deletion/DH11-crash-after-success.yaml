description: After a crash that follows the final status, only the finalizer is removed.
tags: [deletion, DH11]
include: [_ready.yaml]
steps:
  - fault: crash
    when: {verb: patch, resource: backupinfrastructures, subresource: status, cel: "request.body.status.?lastOperation.?progress.orValue(0) == 100"}
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: requests
    when: {verb: patch, resource: backupinfrastructures, subresource: status, cel: "request.body.status.?lastOperation.?progress.orValue(0) == 1"}
    count: 1
  - expect: requests
    when: {verb: patch, resource: backupinfrastructures, subresource: status, cel: "request.body.status.?lastOperation.?progress.orValue(0) == 100"}
    count: 1
  - expect: requests
    when: {service: s3, verb: delete-bucket}
    count: 1
