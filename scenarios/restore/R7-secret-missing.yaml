description: Without the store's secret the restore fails once its retries are used up.
tags: [restore, R7, RH1]
include: [_untouched.yaml]
settings: {restoreRetries: 3}
steps:
  - delete: secret/aws
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: {succeeded: false, reason: 'failed to read backup file(backups/etcd.db): secret "aws" not found'}}
  - expect: requests
    when: {verb: get, resource: secrets}
    count: 4
