description: A key that a batch delete reports as failed stops the deletion before the namespace.
tags: [deletion, D25]
include: [_ready.yaml]
steps:
  - set: s3
    with: {locked: [full-1]}
  - delete: backupinfrastructure/shoot
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Error, progress: 1}, lastError: {codes: [ERR_INFRA_INSUFFICIENT_PRIVILEGES]}}}
  - expect: events
    to: {type: Warning, reason: DeleteError, involvedObject: {name: shoot}}
    count: 1
  - expect: namespace/backup--shoot
    to: {metadata: {deletionTimestamp: null}}
  - set: s3
    with: {locked: null}
  - absent: backupinfrastructure/shoot
    within: 40s
  - expect: s3
    to: {buckets: {shoot: null}}
