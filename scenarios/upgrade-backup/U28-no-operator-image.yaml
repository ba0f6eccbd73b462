description: An etcd pod that shows no image of the etcd operator gets its disk checked from the etcd image.
tags: [upgrade-backup, U28]
include: [_required.yaml]
given:
  - apiVersion: v1
    kind: Pod
    metadata: {name: etcd-master-0, labels: {app: etcd}}
    spec: {nodeName: master-0, containers: [{name: etcd, image: etcd}]}
    status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
steps:
  - expect: pod/cluster-backup
    to: {spec: {initContainers: [{name: verify-storage, image: etcd, command: [/bin/sh]}]}}
