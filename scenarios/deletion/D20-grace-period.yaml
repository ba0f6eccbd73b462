description: Within the grace period the schedule is written once, and the annotation has no effect.
tags: [deletion, D20]
include: [_ready.yaml]
settings: {controllers: [deletion], deletionGracePeriodDays: 7}
steps:
  - delete: backupinfrastructure/shoot
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Pending, progress: 1}}}
    cel: >-
      self.status.lastOperation.description == 'Deletion of backup infrastructure is scheduled for '
      + string(timestamp(self.metadata.deletionTimestamp) + duration('168h')).replace('T', ' ').replace('Z', ' +0000 UTC')
  - patch: backupinfrastructure/shoot
    with: {metadata: {annotations: {backupinfrastructure.garden.sapcloud.io/operation: reconcile}}}
  - advance: 10s
  - expect: requests
    when: {verb: write}
    count: 0
  - expect: requests
    when: {service: s3}
    count: 0
  - expect: s3
    to: {buckets: {shoot: {objects: {full-1: snapshot}}}}
  - expect: namespace/backup--shoot
    to: {metadata: {deletionTimestamp: null}}
