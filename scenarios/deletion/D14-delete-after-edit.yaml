description: A deletion goes by the values that the object was bound to.
tags: [deletion, D14]
include: [_ready.yaml]
steps:
  - patch: backupinfrastructure/shoot
    with: {spec: {shootUID: edited}}
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Reconcile, state: Error, progress: 1}}}
    cel: self.status.lastError.description.contains('spec.shootUID')
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: s3
    to: {buckets: {shoot: null}}
  - absent: namespace/backup--shoot
