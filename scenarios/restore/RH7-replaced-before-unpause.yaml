description: Someone makes the cluster anew, paused, just before the restore unpauses it. The newcomer stays paused.
tags: [restore, RH7]
include: [_restore.yaml]
steps:
  - hold: unpause
    when: {verb: patch, resource: etcdclusters}
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: {phase: Seeded}}
  - delete: etcdcluster/example
  - apply: {apiVersion: etcd.database.coreos.com/v1beta2, kind: EtcdCluster, metadata: {name: example}, spec: {size: 1, paused: true}}
  - release: unpause
  - expect: etcdrestore/example
    to: {status: {succeeded: false, reason: cluster was replaced during restore}}
  - expect: etcdcluster/example
    to: {spec: {size: 1, paused: true}}
