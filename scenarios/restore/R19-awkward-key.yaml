description: A key with characters that mean something in a URL or to a shell still names exactly its object.
tags: [restore, R19]
include: [_serving.yaml]
services:
  s3: {buckets: {backups: {objects: {etcd.db: another snapshot, "etcd.db?a=b #1 %2F $(é)/'x'": the snapshot}}}}
given:
  - apiVersion: etcd.database.coreos.com/v1beta2
    kind: EtcdRestore
    metadata: {name: example}
    spec:
      etcdCluster: {name: example}
      backupStorageType: S3
      s3: {path: "backups/etcd.db?a=b #1 %2F $(é)/'x'", awsSecret: aws}
