description: A bucket that was made just before a crash is empty and untagged, and is adopted.
tags: [deletion, DH3]
include: [_base.yaml]
steps:
  - fault: crash
    when: {service: s3, verb: create-bucket}
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded, progress: 100}}}
    within: 20s
  - expect: s3
    to: {buckets: {shoot: {tags: {understudy.dev/owner: default/shoot/ours}}}}
  - expect: requests
    when: {service: s3, verb: create-bucket}
    count: 1
