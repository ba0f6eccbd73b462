description: A new bucket that reads do not show yet is tagged all the same, even if their 404 has no code.
tags: [deletion, D1]
include: [_base.yaml]
mocks:
  s3:
    - when: {method: GET, path: /shoot}
      reply: {status: 404}
steps:
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded}}}
    within: 20s
  - expect: s3
    to: {buckets: {shoot: {tags: {understudy.dev/owner: default/shoot/ours}}}}
