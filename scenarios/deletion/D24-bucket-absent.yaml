description: A bucket that is gone already counts as deleted.
tags: [deletion, D24]
include: [_ready.yaml]
steps:
  - set: s3
    with: {buckets: {shoot: null}}
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: requests
    when: {service: s3, verb: write}
    count: 0
  - absent: namespace/backup--shoot
