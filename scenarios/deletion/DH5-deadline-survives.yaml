description: A restart does not move the end of the grace period.
tags: [deletion, DH5]
include: [_ready.yaml]
settings: {controllers: [deletion], deletionGracePeriodDays: 1}
never:
  - service: s3
    verb: delete-objects
    cel: objects('backupinfrastructures').exists(b, now() < timestamp(b.metadata.deletionTimestamp) + duration('24h'))
steps:
  - delete: backupinfrastructure/shoot
  - advance: 23h
  - restart: operator
  - advance: 59m50s
  - expect: s3
    to: {buckets: {shoot: {objects: {full-1: snapshot}}}}
  - absent: backupinfrastructure/shoot
    within: 30s
