description: A service that cannot be made and a stray claim that cannot be deleted do not keep a dead member in place.
tags: [restore, C21]
include: [_running.yaml]
steps:
  - stop: operator
  - delete: service/example-client
  - apply:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: example-stray
        labels: {app: etcd, etcd_cluster: example}
        ownerReferences:
          - {apiVersion: etcd.database.coreos.com/v1beta2, kind: EtcdCluster, name: example, uid: "${objects('etcdclusters')[0].metadata.uid}"}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - pod: example-02original
    becomes: failed
  - fault: error
    when: {verb: create, resource: services}
    times: 15
  - fault: error
    when: {verb: delete, resource: persistentvolumeclaims}
    times: 15
  - start: operator
  - absent: pod/example-02original
    within: 2s
  - absent: persistentvolumeclaim/example-stray
    within: 1m
  - expect: service/example-client
    within: 1m
