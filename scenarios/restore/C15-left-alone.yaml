description: Nothing is done for a cluster in phase Failed, nor for one being deleted, whose children are collected.
tags: [restore, C15]
include: [_running.yaml]
given:
  - {apiVersion: etcd.database.coreos.com/v1beta2, kind: EtcdCluster, metadata: {name: failed}, spec: {size: 1}, status: {phase: Failed}}
never:
  - {verb: write, name: failed}
  - {verb: [create, delete]}
  - {service: etcd, verb: write}
steps:
  - patch: etcdcluster/example
    with: {metadata: {finalizers: [example.com/hold]}}
  - delete: etcdcluster/example
  - delete: pod/example-00original
  - advance: 3s
  - patch: etcdcluster/example
    with: {metadata: {finalizers: null}}
  - absent: pods
  - absent: service/example
