description: Web identity, Google's federation and GCS without a secret are each refused by name, and no store is called.
tags: [restore, R30]
include: [_untouched.yaml]
settings: {restoreRetries: 1}
given:
  - apiVersion: v1
    kind: Secret
    metadata: {name: web}
    stringData: {config: "[default]\nrole_arn = arn:aws:iam::1:role/backups\nweb_identity_token_file = /var/run/token\n"}
  - {apiVersion: v1, kind: Secret, metadata: {name: google}, stringData: {credentials.json: '{"type": "external_account"}'}}
never:
  - {service: s3}
x-restore: &restore {apiVersion: etcd.database.coreos.com/v1beta2, kind: EtcdRestore, metadata: {name: example}}
steps:
  - apply:
      <<: *restore
      spec: {etcdCluster: {name: example}, backupStorageType: S3, s3: {path: backups/etcd.db, awsSecret: web}}
  - expect: etcdrestore/example
    cel: self.?status.?reason.orValue('').contains('asks for web identity')
  - delete: etcdrestore/example
  - absent: etcdrestore/example
  - apply:
      <<: *restore
      spec: {etcdCluster: {name: example}, backupStorageType: GCS, gcs: {path: backups/etcd.db, gcpSecret: google}}
  - expect: etcdrestore/example
    cel: self.?status.?reason.orValue('').contains('asks for workload identity federation')
  - delete: etcdrestore/example
  - absent: etcdrestore/example
  - apply:
      <<: *restore
      spec: {etcdCluster: {name: example}, backupStorageType: GCS, gcs: {path: backups/etcd.db}}
  - expect: etcdrestore/example
    cel: self.?status.?reason.orValue('').contains('spec.gcs.gcpSecret is required')
