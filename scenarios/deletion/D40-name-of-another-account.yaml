description: S3 has always refused to show the bucket, as it does another account's. The object and its namespace can go.
tags: [deletion, D40]
include: [_base.yaml]
services:
  s3: {refuse: {get-tags: AccessDenied}, buckets: {shoot: {objects: {theirs: data}}}}
never:
  - {service: s3, verb: write}
steps:
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Error, progress: 50}}}
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - absent: namespace/backup--shoot
