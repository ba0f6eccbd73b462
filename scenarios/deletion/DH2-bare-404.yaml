description: A 404 without S3's code may come from any server, and is no proof that the bucket is gone.
tags: [deletion, DH2]
include: [_ready.yaml]
steps:
  - set: s3
    with: [{when: {method: GET, path: /shoot}, reply: {status: 404}}]
  - delete: backupinfrastructure/shoot
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Error, progress: 1}}}
  - {set: s3, with: []}
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: s3
    to: {buckets: {shoot: null}}
