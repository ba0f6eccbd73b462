description: A pod of the cluster that etcd does not know is deleted; one that only has the labels stays.
tags: [restore, C10]
include: [_running.yaml]
given:
  - apiVersion: v1
    kind: Pod
    metadata: {name: lookalike, labels: &labels {app: etcd, etcd_cluster: example}}
    spec: &spec {containers: [{name: etcd, image: etcd}]}
never:
  - {verb: delete, resource: pods, cel: request.name != 'example-stray' || request.body.gracePeriodSeconds != 5}
steps:
  - apply:
      apiVersion: v1
      kind: Pod
      metadata:
        name: example-stray
        labels: *labels
        ownerReferences:
          - {apiVersion: etcd.database.coreos.com/v1beta2, kind: EtcdCluster, name: example, uid: "${objects('etcdclusters')[0].metadata.uid}"}
      spec: *spec
  - absent: pod/example-stray
  - expect: pod/lookalike
