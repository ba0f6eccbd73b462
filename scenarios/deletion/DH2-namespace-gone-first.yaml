description: A namespace that somebody else deleted is no proof that the bucket is gone.
tags: [deletion, DH2]
include: [_ready.yaml]
steps:
  - delete: namespace/backup--shoot
  - absent: namespace/backup--shoot
    within: 20s
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: s3
    to: {buckets: {shoot: null}}
  - expect: requests
    when: {verb: delete, resource: namespaces}
    count: 0
