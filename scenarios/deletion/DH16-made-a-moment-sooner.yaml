description: Somebody of the same account makes the bucket between our look and our request. It stays theirs.
tags: [deletion, DH16]
include: [_base.yaml]
never:
  - {service: s3, verb: [put-tags, delete-objects, delete-bucket]}
steps:
  - hold: creation
    when: {service: s3, verb: create-bucket}
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {bucketClaimed: true}}
  - set: s3
    with: {buckets: {shoot: {tags: {Name: shoot}}}}
  - release: creation
  - expect: backupinfrastructure/shoot
    to: {status: {bucketClaimed: false, lastOperation: {type: Create, state: Error, progress: 50}}}
