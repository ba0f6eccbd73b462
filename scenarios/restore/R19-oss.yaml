description: The endpoint hands out a backup in OSS.
tags: [restore, R19]
include: [_serving.yaml]
given:
  - {apiVersion: v1, kind: Secret, metadata: {name: alibaba}, stringData: {accessKeyID: id, accessKeySecret: classified}}
  - apiVersion: etcd.database.coreos.com/v1beta2
    kind: EtcdRestore
    metadata: {name: example}
    spec: {etcdCluster: {name: example}, backupStorageType: OSS, oss: {path: backups/etcd.db, ossSecret: alibaba}}
