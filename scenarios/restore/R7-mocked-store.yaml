description: A mock on BUCKET/KEY answers although the client puts the bucket in the host, and its refusals are retried.
tags: [restore, R7]
include: [_restore.yaml]
mocks:
  s3:
    - when: {method: HEAD, path: /backups/etcd.db}
      reply: {status: 503}
      times: 2
      calls: 2
steps:
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: {succeeded: true}}
    within: 1m
