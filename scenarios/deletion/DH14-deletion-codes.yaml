description: An error of the deletion gets its code, and a progress write that conflicts is not dropped.
tags: [deletion, DH14]
include: [_ready.yaml]
steps:
  - set: s3
    with: {refuse: {delete-bucket: AccessDenied}}
  - delete: backupinfrastructure/shoot
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Error, progress: 1}, lastError: {codes: [ERR_INFRA_INSUFFICIENT_PRIVILEGES]}}}
  - fault: conflict
    when: {verb: patch, resource: backupinfrastructures, subresource: status, cel: "request.body.status.?lastOperation.?progress.orValue(0) == 33"}
  - set: s3
    with: {refuse: null}
  - absent: backupinfrastructure/shoot
    within: 40s
  - expect: requests
    when: {verb: patch, resource: backupinfrastructures, subresource: status, cel: "request.body.status.?lastOperation.?progress.orValue(0) == 33"}
    count: 2
