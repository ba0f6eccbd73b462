description: With no image set, the pod runs those of the etcd pod on its master.
tags: [upgrade-backup, U28]
include: [_required.yaml]
steps:
  - expect: pod/cluster-backup
    to:
      spec:
        nodeSelector: {node-role.kubernetes.io/master: ""}
        initContainers: [{name: verify-storage, image: etcd-operator, command: [cluster-etcd-operator]}]
        containers: [{name: cluster-backup, image: etcd}]
