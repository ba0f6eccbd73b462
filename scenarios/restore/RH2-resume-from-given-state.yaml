description: A restore that is found in Replacing goes on to delete the saved cluster and completes.
tags: [restore, RH2]
include: [_store.yaml]
settings: {controllers: [restore]}
given:
  - {apiVersion: etcd.database.coreos.com/v1beta2, kind: EtcdCluster, metadata: {name: example, uid: saved-uid}, spec: {size: 1}}
  - apiVersion: etcd.database.coreos.com/v1beta2
    kind: EtcdRestore
    metadata: {name: example, finalizers: [understudy.dev/restore]}
    spec: {etcdCluster: {name: example}, backupStorageType: S3, s3: {path: backups/etcd.db, awsSecret: aws}}
    status: {phase: Replacing, savedCluster: {uid: saved-uid, spec: {size: 1}}}
steps:
  - expect: etcdrestore/example
    to: {status: {succeeded: true}}
