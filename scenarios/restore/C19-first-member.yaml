description: A first member that cannot start, for its image and its storage class, is made again from the mended spec.
tags: [restore, C19]
include: [_cluster.yaml]
kubelet: manual
steps:
  - apply:
      apiVersion: etcd.database.coreos.com/v1beta2
      kind: EtcdCluster
      metadata: {name: example}
      spec:
        size: 1
        version: 3.5.210
        pod:
          persistentVolumeClaimSpec:
            {storageClassName: fsat, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - expect: etcdcluster/example
    to: {status: {phase: Running, size: 1}}
  - patch: etcdcluster/example
    with: {spec: {version: 3.5.21, pod: {persistentVolumeClaimSpec: {storageClassName: fast}}}}
  - expect: pods
    to: {metadata: {annotations: {etcd.version: 3.5.21}}}
  - expect: persistentvolumeclaims
    to: {spec: {storageClassName: fast}}
