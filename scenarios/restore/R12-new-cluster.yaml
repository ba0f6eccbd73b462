description: The new cluster has the old one's labels, annotations, owners and spec, unknown fields included.
tags: [restore, R12]
include: [_store.yaml]
settings: {controllers: [restore]}
kubelet: manual
given:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: application}}
  - apiVersion: etcd.database.coreos.com/v1beta2
    kind: EtcdCluster
    metadata:
      name: example
      labels: {team: a}
      annotations: {note: b, understudy.dev/restored-by: an-earlier-restore}
      ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: application}]
    spec: {size: 3, selfHosted: {bootMemberClientEndpoint: elsewhere}}
    status: {phase: Running, size: 3}
steps:
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: {phase: Seeding, seedAttempt: 1}}
  - remember: etcdrestore/example
    as: restore
  - expect: etcdcluster/example
    to:
      metadata:
        uid: ${restore.status.restoredUID}
        labels: {team: a}
        annotations: {note: b, understudy.dev/restored-by: "${restore.metadata.uid}"}
        ownerReferences: [{name: application}]
      spec: {size: 3, paused: true, version: null, selfHosted: {bootMemberClientEndpoint: elsewhere}}
      status: null
