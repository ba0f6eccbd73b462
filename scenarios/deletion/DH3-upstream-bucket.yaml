description: A bucket with both of Gardener's tags is adopted with its backups.
tags: [deletion, DH3]
include: [_base.yaml]
services:
  s3: {buckets: {shoot: {tags: {Name: shoot, kubernetes.io/cluster/shoot: "1"}, objects: {full-1: snapshot}}}}
steps:
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded, progress: 100}}}
    within: 20s
  - expect: s3
    to: {buckets: {shoot: {objects: {full-1: snapshot}}}}
  - expect: s3
    to: {buckets: {shoot: {tags: {understudy.dev/owner: default/shoot/ours}}}}
  - expect: requests
    when: {service: s3, verb: create-bucket}
    count: 0
