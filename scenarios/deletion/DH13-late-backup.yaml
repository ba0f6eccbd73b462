description: A backup that arrives after the bucket was emptied makes the run fail and empty it again.
tags: [deletion, DH13]
include: [_ready.yaml]
steps:
  - hold: parked
    when: {service: s3, verb: delete-bucket}
  - delete: backupinfrastructure/shoot
  - set: s3
    with: {buckets: {shoot: {objects: {late: snapshot}}}}
  - release: parked
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Error, progress: 1}}}
    cel: self.status.lastError.description.contains('BucketNotEmpty')
  - absent: backupinfrastructure/shoot
    within: 40s
  - expect: s3
    to: {buckets: {shoot: null}}
