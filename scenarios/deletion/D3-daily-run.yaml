description: A day after the last success both steps run again, and the backups are untouched.
tags: [deletion, D3]
include: [_ready.yaml]
steps:
  - remember: backupinfrastructure/shoot
    as: before
  - advance: 23h59m
  - expect: requests
    when: {verb: write}
    count: 0
  - expect: requests
    when: {service: s3}
    count: 0
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Reconcile, state: Succeeded, progress: 100}}}
    cel: self.status.lastOperation.lastUpdateTime > before.status.lastOperation.lastUpdateTime
    within: 2m
  - expect: requests
    when: {service: s3, verb: get-tags}
    count: 1
  - expect: s3
    to: {buckets: {shoot: {objects: {full-1: snapshot}}}}
