description: A deletion whose bucket is still there waits for the Secret.
tags: [deletion, D39]
include: [_ready.yaml]
steps:
  - delete: secret/seed-aws
  - delete: backupinfrastructure/shoot
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Error, progress: 1}}}
  - advance: 20s
  - expect: s3
    to: {buckets: {shoot: {objects: {full-1: snapshot}}}}
  - apply: fixtures/seed.yaml
  - absent: backupinfrastructure/shoot
    within: 40s
