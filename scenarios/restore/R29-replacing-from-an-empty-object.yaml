description: A restore that version 0.1.0 left in Replacing does not delete the cluster for a backup that is empty.
tags: [restore, R29, R22]
include: [_store.yaml]
settings: {controllers: [restore]}
services:
  s3: {buckets: {backups: {objects: {etcd.db: ""}}}}
given:
  - {apiVersion: etcd.database.coreos.com/v1beta2, kind: EtcdCluster, metadata: {name: example, uid: old-uid}, spec: {size: 3}, status: {phase: Running}}
  - apiVersion: etcd.database.coreos.com/v1beta2
    kind: EtcdRestore
    metadata: {name: example, uid: restore-uid, finalizers: [understudy.dev/restore]}
    spec: {etcdCluster: {name: example}, backupStorageType: S3, s3: {path: backups/etcd.db, awsSecret: aws}}
    status: {phase: Replacing, savedCluster: {uid: old-uid, spec: {size: 3}}}
never:
  - {verb: delete}
steps:
  - expect: etcdrestore/example
    to: {metadata: {finalizers: null}, status: {reason: "failed to read backup file(backups/etcd.db): it is empty"}}
