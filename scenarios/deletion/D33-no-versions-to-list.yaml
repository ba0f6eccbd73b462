description: A store or a role that allows no listing of versions and uploads does not keep a plain bucket from going.
tags: [deletion, D33]
include: [_ready.yaml]
steps:
  - set: s3
    with: {refuse: {list-versions: AccessDenied, list-uploads: NotImplemented}}
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: s3
    to: {buckets: {shoot: null}}
