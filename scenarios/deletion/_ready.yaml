# An object whose namespace and bucket have been made, with one backup in the bucket.
include: [_base.yaml]
steps:
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded}}}
    within: 20s
  - set: s3
    with: {buckets: {shoot: {objects: {full-1: snapshot}}}}
