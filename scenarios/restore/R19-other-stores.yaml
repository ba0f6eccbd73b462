description: The endpoint hands out a backup in ${case.store}.
tags: [restore, R19]
cases:
  abs:
    store: Azure Blob Storage
    secret: azure
    keys: {storage-account: account, storage-key: a2V5}
    spec: {etcdCluster: &cluster {name: example}, backupStorageType: ABS, abs: {path: backups/etcd.db, absSecret: azure}}
  gcs:
    store: Google Cloud Storage
    secret: google
    keys: {access-token: classified}
    spec: {etcdCluster: *cluster, backupStorageType: GCS, gcs: {path: backups/etcd.db, gcpSecret: google}}
  oss:
    store: OSS
    secret: alibaba
    keys: {accessKeyID: id, accessKeySecret: classified}
    spec: {etcdCluster: *cluster, backupStorageType: OSS, oss: {path: backups/etcd.db, ossSecret: alibaba}}
include: [_serving.yaml]
given:
  - {apiVersion: v1, kind: Secret, metadata: {name: "${case.secret}"}, stringData: "${case.keys}"}
  - {apiVersion: etcd.database.coreos.com/v1beta2, kind: EtcdRestore, metadata: {name: example}, spec: "${case.spec}"}
