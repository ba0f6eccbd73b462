description: A finished restore is never run again, not after a restart and not after its spec is edited.
tags: [restore, R2]
include: [_untouched.yaml]
given:
  - apiVersion: etcd.database.coreos.com/v1beta2
    kind: EtcdRestore
    metadata: {name: example, finalizers: [understudy.dev/restore, example.com/other]}
    spec: {etcdCluster: {name: example}, backupStorageType: S3, s3: {path: backups/etcd.db, awsSecret: aws}}
    status: {succeeded: true}
  - apiVersion: etcd.database.coreos.com/v1beta2
    kind: EtcdRestore
    metadata: {name: failed, finalizers: [understudy.dev/restore]}
    spec: {etcdCluster: {name: example}}
    status: {succeeded: false, reason: it failed long ago}
steps:
  - expect: etcdrestore/example
    cel: self.metadata.finalizers == ['example.com/other']
  - expect: etcdrestore/failed
    to: {metadata: {finalizers: null}, status: {reason: it failed long ago}}
  - restart: operator
  - patch: etcdrestore/example
    with: {spec: {s3: {path: backups/newer.db}}}
  - expect: requests
    when: {verb: write}
    count: 0
    for: 5s
