description: The cache still shows a claim that was deleted, and the operator does not delete it again and again.
tags: [restore, RH14]
include: [_running.yaml]
given:
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: example-02original
      labels: {app: etcd, etcd_cluster: example}
      ownerReferences: [{apiVersion: etcd.database.coreos.com/v1beta2, kind: EtcdCluster, name: example}]
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
steps:
  - freeze: persistentvolumeclaims
  - patch: etcdcluster/example
    with: {spec: {size: 2}}
  - absent: persistentvolumeclaim/example-02original
  - expect: requests
    when: {verb: delete, resource: persistentvolumeclaims}
    count: 1
    for: 3s
