description: An old pod that cannot be deleted does not keep the others running.
tags: [restore, R11]
include: [_store.yaml]
settings: {controllers: [restore]}
kubelet: manual
given:
  - fixtures/cluster.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: lost}, status: {conditions: [{type: Ready, status: Unknown}]}}
  - &pod
    apiVersion: v1
    kind: Pod
    metadata:
      name: example-00stranded
      ownerReferences: &owner [{apiVersion: etcd.database.coreos.com/v1beta2, kind: EtcdCluster, name: example}]
    spec: {nodeName: lost, containers: [{name: etcd, image: etcd}]}
    status: {phase: Running}
  - {<<: *pod, metadata: {name: example-01stranded, ownerReferences: *owner}}
steps:
  - fault: error
    when: {verb: delete, resource: pods, name: example-00stranded}
    times: 12
  - apply: fixtures/restore.yaml
  - absent: pod/example-01stranded
    within: 5s
  - expect: etcdrestore/example
    to: {status: {phase: Seeding}}
    within: 1m
