description: Each member has a claim of its own name, which is made before its pod and goes with the member.
tags: [restore, C14]
include: [_cluster.yaml]
always:
  - >-
    objects('pods').all(p, objects('persistentvolumeclaims').exists(claim,
      claim.metadata.name == p.metadata.name && claim.metadata.name == p.spec.volumes[0].persistentVolumeClaim.claimName))
steps:
  - apply:
      apiVersion: etcd.database.coreos.com/v1beta2
      kind: EtcdCluster
      metadata: {name: example}
      spec: {size: 2, pod: {persistentVolumeClaimSpec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}
  - expect: etcdcluster/example
    cel: size(self.status.members.ready) == 2
  - expect: persistentvolumeclaims
    count: 2
    to: {metadata: {ownerReferences: [{kind: EtcdCluster, name: example}]}}
  - patch: etcdcluster/example
    with: {spec: {size: 1}}
  - expect: persistentvolumeclaims
    count: 1
