description: The backup is an empty object. The restore fails, and the cluster is still there.
tags: [restore, R22]
settings: {controllers: [restore, etcd-cluster]}
mocks:
  s3:
    - {when: {method: HEAD, path: /vault/kv.db}, reply: {status: 200}}
    - {when: {method: GET, path: /vault/kv.db}, reply: {status: 200, body: ""}}
given:
  - apiVersion: v1
    kind: Secret
    metadata: {name: aws}
    stringData: {credentials: "[default]\naws_access_key_id = made-up-id\naws_secret_access_key = made-up-key\n", config: "[default]\nregion = eu-west-1\n"}
  - {apiVersion: etcd.database.coreos.com/v1beta2, kind: EtcdCluster, metadata: {name: kv}, spec: {size: 1}}
never:
  - {verb: delete, resource: etcdclusters}
steps:
  - apply:
      apiVersion: etcd.database.coreos.com/v1beta2
      kind: EtcdRestore
      metadata: {name: kv}
      spec: {etcdCluster: {name: kv}, backupStorageType: S3, s3: {path: vault/kv.db, awsSecret: aws, endpoint: "http://s3.mock.test", forcePathStyle: true}}
  - {expect: etcdrestore/kv, to: {status: {phase: Failed}}, within: 1h}
