description: A deletion that begins in the middle of a run stops it before the bucket is made.
tags: [deletion, DH9]
include: [_base.yaml]
steps:
  - hold: parked
    when: {service: s3, verb: get-tags}
  - apply: fixtures/shoot.yaml
  - delete: backupinfrastructure/shoot
  - release: parked
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: requests
    when: {service: s3, verb: create-bucket}
    count: 0
  - absent: namespace/backup--shoot
