description: The operator dies right after it removes a member from etcd. The member's pod and claim still go.
tags: [restore, RH13]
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
  - fault: crash
    when: {service: etcd, verb: remove-member}
  - patch: etcdcluster/example
    with: {spec: {size: 2}}
  - absent: pod/example-02original
  - absent: persistentvolumeclaim/example-02original
