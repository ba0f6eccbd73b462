description: An old member whose node is lost would terminate for ever, so it is deleted with no grace period.
tags: [restore, R11, RH3]
include: [_restore.yaml]
kubelet: manual
given:
  - {apiVersion: v1, kind: Node, metadata: {name: lost}, status: {conditions: [{type: Ready, status: Unknown}]}}
  - apiVersion: v1
    kind: Pod
    metadata:
      name: example-00stranded
      ownerReferences: &owner [{apiVersion: etcd.database.coreos.com/v1beta2, kind: EtcdCluster, name: example, controller: true}]
    spec: {nodeName: lost, containers: [{name: etcd, image: etcd}]}
    status: {phase: Running}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: example-00stranded, ownerReferences: *owner}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
never:
  - {verb: delete, resource: pods, cel: request.body.gracePeriodSeconds != 0}
  - {verb: delete, resource: persistentvolumeclaims}
steps:
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: {phase: Seeding}}
  - absent: pod/example-00stranded
  - expect: persistentvolumeclaim/example-00stranded
    to: {metadata: {deletionTimestamp: null}}
