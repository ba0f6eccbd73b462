description: A volume that waited for its pod ties later pods to that Node, grows when asked, and goes with its claim.
given:
  - {apiVersion: v1, kind: Node, metadata: {name: east, labels: {kubernetes.io/hostname: east}}}
  - {apiVersion: v1, kind: Node, metadata: {name: west, labels: {kubernetes.io/hostname: west}}}
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: {name: local}
    provisioner: example.com/disk
    volumeBindingMode: WaitForFirstConsumer
    allowVolumeExpansion: true
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data}
    spec: {storageClassName: local, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
x-spec: &spec
  containers: [{name: c, image: app}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
steps:
  - expect: pvc/data
    to: {status: {phase: Pending}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: first}, spec: {<<: *spec, nodeName: west}}
  - apply: {apiVersion: v1, kind: Pod, metadata: {name: second}, spec: *spec}
  - expect: pod/second
    to: {spec: {nodeName: west}, status: {phase: Running}}
  - patch: pvc/data
    with: {spec: {resources: {requests: {storage: 2Gi}}}}
  - expect: pvc/data
    to: {status: {phase: Bound, capacity: {storage: 2Gi}}}
  - {remember: pvc/data, as: claim}
  - {delete: pods, selector: {}}
  - delete: pvc/data
  - absent: pv/${claim.spec.volumeName}
