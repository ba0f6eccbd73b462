# Claims, volumes and storage classes in depth.

- name: claim-fields-are-checked
  why: Modes, the size, the volume mode and the data source have their rules.
  steps:
    - post: &claims /api/v1/namespaces/$ns/persistentvolumeclaims
      body: &claim {metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}
      set: {spec.accessModes: [ReadWriteOncePod, ReadOnlyMany, Write], spec.resources.requests.storage: "0", spec.volumeMode: Raw, spec.dataSourceRef: {kind: Secret, name: ""}}
    - {post: *claims, body: *claim, set: {spec.resources.requests.storage: 1500m, status: {phase: Bound}}, pick: [spec, status]}
    - {patch: &a /api/v1/namespaces/$ns/persistentvolumeclaims/a, body: {spec: {accessModes: null, volumeMode: Block}}}

- name: data-source-fields-mirror-each-other
  why: Each fills in the other, and a dataSource of an unknown kind is dropped.
  steps:
    - {post: *claims, body: *claim, set: {spec.dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: s}}, pick: &sources [spec.dataSource, spec.dataSourceRef]}
    - {post: *claims, body: *claim, set: {metadata.name: b, spec.dataSourceRef: &other {apiGroup: example.com, kind: Backup, name: s}}, pick: *sources}
    - {post: *claims, body: *claim, set: {metadata.name: c, spec.dataSource: *other}, pick: *sources}

- name: claim-without-a-class-may-get-one
  why: An absent class may be set once, and a size spelt another way is no change.
  steps:
    - {post: *claims, body: *claim, quiet: true}
    - {patch: *a, body: {spec: {storageClassName: fast, resources: {requests: {storage: "1073741824"}}}}, pick: [spec]}
    - {patch: *a, body: {spec: {storageClassName: null}}}
    - {patch: /api/v1/namespaces/$ns/persistentvolumeclaims/a/status, body: {status: {capacity: {storage: "-1"}, allocatedResourceStatuses: {storage: Stuck}}}}

- name: volume-fields-are-checked
  why: A volume has one source, a capacity and modes, and a local one a node affinity that cannot change.
  steps:
    - {post: &volumes /api/v1/persistentvolumes, body: {metadata: {name: $ns}, spec: {}}}
    - post: *volumes
      body: &volume {metadata: {name: $ns}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], local: {path: /data}}}
      set: {spec.csi: {driver: a, volumeHandle: a}, spec.persistentVolumeReclaimPolicy: Keep}
    - {post: *volumes, body: *volume, set: {spec.nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: host, operator: In, values: [a]}]}]}}}, quiet: true}
    - {patch: &pv /api/v1/persistentvolumes/$ns, body: {spec: {nodeAffinity: null, volumeMode: Block}}}
    - {patch: *pv, body: {spec: {claimRef: {namespace: $ns, name: a}, capacity: {storage: 2Gi}}}, pick: [spec.claimRef, spec.capacity]}
    - {patch: /api/v1/persistentvolumes/$ns/status, body: {status: {phase: Bound}}, pick: [status]}
    - {delete: *pv, pick: [kind, metadata.finalizers, metadata.deletionTimestamp]}

- name: storage-class-is-mostly-fixed
  why: Of a class's settings only expansion and mount options may change.
  steps:
    - {post: &classes /apis/storage.k8s.io/v1/storageclasses, body: {metadata: {name: $ns}, reclaimPolicy: Recycle, volumeBindingMode: Late}}
    - {post: *classes, body: {metadata: {name: $ns}, provisioner: example.com/disk}, quiet: true}
    - {patch: &class /apis/storage.k8s.io/v1/storageclasses/$ns, body: {provisioner: other, parameters: {a: b}, reclaimPolicy: Retain, volumeBindingMode: WaitForFirstConsumer}}
    - {patch: *class, body: {allowVolumeExpansion: true, mountOptions: [ro]}, quiet: true}
    - {delete: *class}
