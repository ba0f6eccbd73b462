description: The endpoint hands out a backup in Azure Blob Storage.
tags: [restore, R19]
include: [_serving.yaml]
given:
  - {apiVersion: v1, kind: Secret, metadata: {name: azure}, stringData: {storage-account: account, storage-key: a2V5}}
  - apiVersion: etcd.database.coreos.com/v1beta2
    kind: EtcdRestore
    metadata: {name: example}
    spec: {etcdCluster: {name: example}, backupStorageType: ABS, abs: {path: backups/etcd.db, absSecret: azure}}
