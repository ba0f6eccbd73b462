description: Nothing is removed until the grace period ends, and everything is right after.
tags: [deletion, D21]
include: [_ready.yaml]
settings: {controllers: [deletion], deletionGracePeriodDays: 1}
never:
  - service: s3
    verb: delete-objects
    cel: objects('backupinfrastructures').exists(b, now() < timestamp(b.metadata.deletionTimestamp) + duration('24h'))
steps:
  - delete: backupinfrastructure/shoot
  - advance: 23h59m58s
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Pending, progress: 1}}}
  - expect: s3
    to: {buckets: {shoot: {objects: {full-1: snapshot}}}}
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: s3
    to: {buckets: {shoot: null}}
  - absent: namespace/backup--shoot
