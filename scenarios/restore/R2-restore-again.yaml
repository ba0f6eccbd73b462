description: A restore that is deleted and made again restores again.
tags: [restore, R2]
include: [_restore.yaml]
steps:
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: {succeeded: true}}
  - remember: etcdcluster/example
    as: first
  - delete: etcdrestore/example
  - absent: etcdrestore/example
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: {succeeded: true, savedCluster: {uid: "${first.metadata.uid}"}}}
