description: A replacement that version 0.1.0 began is finished, and the old volume is kept.
tags: [member-replacement, M39]
include: [_released.yaml]
steps:
  - stop: operator
  - patch: service/db-dc-a-1
    with:
      metadata:
        labels: {scylla/replace: ""}
        annotations:
          understudy.dev/old-claim-uid: ${oldClaim.metadata.uid}
          understudy.dev/old-pod-uid: ${oldPod.metadata.uid}
  - status: scyllacluster/db
    with: {racks: {a: {replace_address_first_boot: {db-dc-a-1: "${oldService.spec.clusterIP}"}}}}
  - delete: pvc/data-db-dc-a-1
  - start: operator
  - {expect: pvc/data-db-dc-a-1, cel: self.metadata.uid != oldClaim.metadata.uid, within: 30s}
  - {expect: scyllacluster/db, to: {status: {message: null, racks: {a: {members: 2, readyMembers: 2, conditions: null}}}}, within: 40s}
  - expect: persistentvolume/${oldClaim.spec.volumeName}
    to: {spec: {persistentVolumeReclaimPolicy: Retain}, status: {phase: Released}}
