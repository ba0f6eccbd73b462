description: A restore whose name is not its cluster's fails at once, and the failure is not recorded as a success.
tags: [restore, R3, RH1]
include: [_untouched.yaml]
steps:
  - apply:
      apiVersion: etcd.database.coreos.com/v1beta2
      kind: EtcdRestore
      metadata: {name: other}
      spec: {etcdCluster: {name: example}, backupStorageType: S3, s3: {path: backups/etcd.db, awsSecret: aws}}
  - expect: etcdrestore/other
    to:
      metadata: {finalizers: null}
      status:
        phase: Failed
        succeeded: false
        reason: "failed to handle restore CR: EtcdRestore CR name(other) must be the same as EtcdCluster name(example)"
  - expect: events
    to: {type: Warning, reason: RestoreFailed, involvedObject: {name: other}}
