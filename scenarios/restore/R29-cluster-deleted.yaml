description: A restore that version 0.1.0 left with the old cluster deleted makes the new one, in the version of the old.
tags: [restore, R29]
include: [_store.yaml]
settings: {controllers: [restore, etcd-cluster]}
given:
  - apiVersion: etcd.database.coreos.com/v1beta2
    kind: EtcdRestore
    metadata: {name: example, uid: restore-uid, finalizers: [understudy.dev/restore]}
    spec: {etcdCluster: {name: example}, backupStorageType: S3, s3: {path: backups/etcd.db, awsSecret: aws}}
    status: {phase: Replacing, savedCluster: {uid: old-uid, spec: {size: 3}}}
steps:
  - expect: etcdrestore/example
    to: {metadata: {finalizers: null}, status: {succeeded: true}}
  - expect: etcdcluster/example
    to: {status: {size: 3, currentVersion: 3.2.13, conditions: [{type: Available, status: "True"}]}}
  - expect: etcd
    to: {clusters: {default/example: {data: backup}}}
