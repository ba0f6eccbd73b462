description: AWS redirects requests for a bucket that is not in the Seed's region. The bucket is kept and removed there.
tags: [deletion, D37]
include: [_base.yaml]
services:
  s3: {buckets: {shoot: {region: us-west-2, tags: {Name: shoot, kubernetes.io/cluster/shoot: "1"}, objects: {full-1: snapshot}}}}
steps:
  - patch: secret/seed-aws
    with: {data: {endpoint: null}}
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded}}}
    within: 20s
  - expect: s3
    to: {buckets: {shoot: {region: us-west-2, tags: {understudy.dev/owner: default/shoot/ours}}}}
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: s3
    to: {buckets: {shoot: null}}
