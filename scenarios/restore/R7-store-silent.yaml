description: A store that never answers fails the restore, and the cluster is untouched.
tags: [restore, R7, RH1]
include: [_untouched.yaml]
settings: {restoreRetries: 1}
services:
  s3: {silent: true}
explore:
  allow: [{target: etcdrestore/example, path: status.reason, reason: It quotes the last answer of the store.}]
steps:
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: {succeeded: false}}
    cel: self.status.reason.startsWith('failed to read backup file(backups/etcd.db)')
    within: 25s
