description: A cluster with an operator secret and no member block is reported by both controllers, and others carry on.
tags: [restore, RH11]
include: [_store.yaml]
settings: {controllers: [restore, etcd-cluster]}
given:
  - apiVersion: etcd.database.coreos.com/v1beta2
    kind: EtcdCluster
    metadata: {name: example}
    spec: {size: 1, TLS: {static: {operatorSecret: client}}}
  - fixtures/restore.yaml
  - {apiVersion: etcd.database.coreos.com/v1beta2, kind: EtcdCluster, metadata: {name: sound}, spec: {size: 1}}
steps:
  - expect: etcdcluster/example
    to: {status: {reason: operator secret set but member serverSecret not set}}
  - expect: etcdrestore/example
    to: {status: {reason: "prepare seed failed: invalid cluster spec: operator secret set but member serverSecret not set"}}
  - expect: etcdcluster/sound
    to: {status: {conditions: [{type: Available, status: "True"}]}}
