description: A cluster that is paused, marked as failed and has lost every pod is restored like any other.
tags: [restore, R8]
include: [_store.yaml]
settings: {controllers: [restore, etcd-cluster]}
given:
  - apiVersion: etcd.database.coreos.com/v1beta2
    kind: EtcdCluster
    metadata: {name: example}
    spec: {size: 2, paused: true}
    status: {phase: Failed, reason: lost quorum}
steps:
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: {succeeded: true}}
  - expect: etcdcluster/example
    to: {spec: {paused: false}, status: {phase: Running, reason: null, controlPaused: null}}
    cel: size(self.status.members.ready) == 2
