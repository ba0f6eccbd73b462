description: A redirect that names no region makes the operator ask the bucket. It stays with the Secret's endpoint.
tags: [deletion, D37]
include: [_base.yaml]
services:
  s3: {buckets: {shoot: {region: us-west-2, tags: {Name: shoot, kubernetes.io/cluster/shoot: "1"}}}}
mocks:
  s3:
    - when: {method: GET, path: /shoot}
      reply: {status: 307, headers: {location: "http://elsewhere.mock.test/shoot"}}
      times: 1
  elsewhere:
    - {when: {}, reply: {status: 200}}
never:
  - {service: elsewhere}
steps:
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded}}}
  - expect: requests
    when: {service: s3, verb: head-bucket}
    count: 1
