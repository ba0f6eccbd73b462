description: A run makes a lost namespace and a lost bucket again.
tags: [deletion, D6]
include: [_ready.yaml]
steps:
  - delete: namespace/backup--shoot
  - absent: namespace/backup--shoot
    within: 20s
  - set: s3
    with: {buckets: {shoot: null}}
  - patch: backupinfrastructure/shoot
    with: {metadata: {annotations: {backupinfrastructure.garden.sapcloud.io/operation: reconcile}}}
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Reconcile, state: Succeeded, progress: 100}}}
    within: 20s
  - expect: namespace/backup--shoot
    to: {metadata: {deletionTimestamp: null}}
  - expect: s3
    to: {buckets: {shoot: {tags: {Name: shoot}}}}
