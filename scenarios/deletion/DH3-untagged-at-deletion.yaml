description: A bucket that was never tagged is still removed with its object.
tags: [deletion, DH3]
include: [_base.yaml]
services:
  s3: {refuse: {put-tags: InternalError}}
steps:
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Error, progress: 50}}}
  - expect: s3
    to: {buckets: {shoot: {region: eu-west-1}}}
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: s3
    to: {buckets: {shoot: null}}
