description: Each mistake in the source fails its restore at once, with the name of the field.
tags: [restore, R6, RH1]
include: [_untouched.yaml]
x-restore: &restore {apiVersion: etcd.database.coreos.com/v1beta2, kind: EtcdRestore}
steps:
  - apply:
      - {<<: *restore, metadata: {name: type}, spec: {etcdCluster: {name: type}, backupStorageType: Tape}}
      - {<<: *restore, metadata: {name: block}, spec: {etcdCluster: {name: block}, backupStorageType: ABS}}
      - <<: *restore
        metadata: {name: secret}
        spec: {etcdCluster: {name: secret}, backupStorageType: OSS, oss: {path: backups/etcd.db, ossSecret: ""}}
      - <<: *restore
        metadata: {name: example}
        spec: {etcdCluster: {name: example}, backupStorageType: S3, s3: {path: backups/, awsSecret: aws}}
  - expect: etcdrestore/type
    to: {status: {reason: 'invalid restore source: spec.backupStorageType must be S3, ABS, GCS or OSS, not "Tape"'}}
  - expect: etcdrestore/block
    to: {status: {reason: "invalid restore source: spec.abs is required"}}
  - expect: etcdrestore/secret
    to: {status: {reason: "invalid restore source: spec.oss.ossSecret is required"}}
  - expect: etcdrestore/example
    to: {status: {reason: 'invalid restore source: spec.s3.path must be <bucket>/<key>, not "backups/"'}}
