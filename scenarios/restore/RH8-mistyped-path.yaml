description: A typing mistake in the backup's path is found while the live data is still there.
tags: [restore, RH8, R7]
include: [_untouched.yaml]
settings: {restoreRetries: 3}
given: [fixtures/members.yaml]
explore:
  allow: [{target: etcdrestore/example, path: status.reason, reason: It quotes the last answer of the store.}]
steps:
  - apply:
      apiVersion: etcd.database.coreos.com/v1beta2
      kind: EtcdRestore
      metadata: {name: example}
      spec: {etcdCluster: {name: example}, backupStorageType: S3, s3: {path: backups/ectd.db, awsSecret: aws}}
  - expect: etcdrestore/example
    cel: self.status.reason.startsWith('failed to read backup file(backups/ectd.db)')
  - expect: pods
    count: 3
