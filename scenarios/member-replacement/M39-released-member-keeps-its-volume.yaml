description: A member without the sidecar may hold the only copy of its data, so its volume outlives its replacement.
tags: [member-replacement, M39]
include: [_released.yaml]
steps:
  - {patch: service/db-dc-a-1, with: {metadata: {labels: {scylla/replace: ""}}}}
  - {expect: pvc/data-db-dc-a-1, cel: self.metadata.uid != oldClaim.metadata.uid, within: 30s}
  - {expect: scyllacluster/db, to: {status: {message: null, racks: {a: {members: 2, readyMembers: 2, conditions: null}}}}, within: 40s}
  - expect: persistentvolume/${oldClaim.spec.volumeName}
    to: {spec: {persistentVolumeReclaimPolicy: Retain}, status: {phase: Released}}
