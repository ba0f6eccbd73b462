description: A cached copy that shows no deletion starts no creation.
tags: [deletion, DH9]
include: [_ready.yaml]
settings: {controllers: [deletion], syncPeriod: 10s}
steps:
  - freeze: backupinfrastructures
  - delete: backupinfrastructure/shoot
  - set: s3
    with: {buckets: {shoot: null}}
  - absent: backupinfrastructure/shoot
    within: 45s
  - thaw: backupinfrastructures
  - expect: requests
    when: {service: s3, verb: create-bucket}
    count: 0
  - absent: namespace/backup--shoot
  - expect: s3
    to: {buckets: {shoot: null}}
