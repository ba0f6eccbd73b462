description: The endpoint hands out a backup in Google Cloud Storage.
tags: [restore, R19]
include: [_serving.yaml]
given:
  - {apiVersion: v1, kind: Secret, metadata: {name: google}, stringData: {access-token: classified}}
  - apiVersion: etcd.database.coreos.com/v1beta2
    kind: EtcdRestore
    metadata: {name: example}
    spec: {etcdCluster: {name: example}, backupStorageType: GCS, gcs: {path: backups/etcd.db, gcpSecret: google}}
