description: A restart with another grace period moves the deadline, or deletes at once.
tags: [deletion, D22]
include: [_ready.yaml]
settings: {controllers: [deletion], deletionGracePeriodDays: 7}
steps:
  - delete: backupinfrastructure/shoot
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Pending, progress: 1}}}
  - remember: backupinfrastructure/shoot
    as: week
  - restart: operator
    with: {controllers: [deletion], deletionGracePeriodDays: 2}
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Pending, progress: 1}}}
    cel: self.status.lastOperation.description < week.status.lastOperation.description
  - expect: s3
    to: {buckets: {shoot: {objects: {full-1: snapshot}}}}
  - restart: operator
    with: {controllers: [deletion], deletionGracePeriodDays: -1}
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: s3
    to: {buckets: {shoot: null}}
