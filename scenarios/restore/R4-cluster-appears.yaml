description: A restore that is applied before its cluster goes on as soon as the cluster is there and can be read.
tags: [restore, R4]
include: [_store.yaml]
settings: {controllers: [restore]}
steps:
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: null}
    for: 2s
  - fault: error
    when: {verb: get, resource: etcdclusters}
  - apply: fixtures/new-cluster.yaml
  - expect: etcdrestore/example
    to: {status: {succeeded: true}}
