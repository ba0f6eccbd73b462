description: A bucket with data and no mark is somebody else's. Only our namespace goes at deletion.
tags: [deletion, DH4]
include: [_base.yaml]
services:
  s3: {buckets: {shoot: {objects: {full-1: snapshot}}}}
never:
  - {service: s3, verb: write}
steps:
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Error, progress: 50}}}
    cel: self.status.lastError.description.contains('no owner mark')
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: events
    to: {type: Warning, reason: DeleteError, involvedObject: {name: shoot}, count: 1}
    count: 1
  - expect: s3
    to: {buckets: {shoot: {objects: {full-1: snapshot}}}}
  - absent: namespace/backup--shoot
