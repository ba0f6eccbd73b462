description: A claim takes the smallest given volume that is large enough, and releases it when it goes.
x-volume: &volume {storageClassName: "", accessModes: [ReadWriteOnce], hostPath: {path: /data}}
given:
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: huge}, spec: {<<: *volume, capacity: {storage: 1Ti}}}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: right}, spec: {<<: *volume, capacity: {storage: 2Gi}}}
  - {apiVersion: v1, kind: PersistentVolume, metadata: {name: tiny}, spec: {<<: *volume, capacity: {storage: 1Mi}}}
steps:
  - apply:
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec: {storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - expect: pvc/data
    to: {spec: {volumeName: right}, status: {phase: Bound}}
  - delete: pvc/data
  - expect: pv/right
    to: {status: {phase: Released}}
