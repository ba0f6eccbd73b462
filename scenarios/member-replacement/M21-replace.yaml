description: A replacement deletes the claim, ten seconds later the pod, and then the Service, and all three come back new.
tags: [member-replacement, M21, M22, M23]
include: [_running.yaml]
never:
  - {verb: create, resource: pods/eviction}
  - verb: delete
    resource: pods
    cel: >-
      objects('pvc').exists(c, c.metadata.uid == oldClaim.metadata.uid && request.body.preconditions.uid == oldPod.metadata.uid
        && now() < timestamp(c.metadata.deletionTimestamp) + duration('10s'))
  - verb: delete
    resource: services
    cel: objects('pods').exists(p, p.metadata.uid == oldPod.metadata.uid && !has(p.metadata.deletionTimestamp))
steps:
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {scylla/replace: ""}}}
  - {expect: pvc/data-db-dc-a-1, cel: has(self.metadata.deletionTimestamp)}
  - {expect: scyllacluster/db, to: {status: {racks: {a: {readyMembers: 2, conditions: null}}}}, within: 40s}
  - {expect: pvc/data-db-dc-a-1, cel: self.metadata.uid != oldClaim.metadata.uid}
  - {expect: pod/db-dc-a-1, cel: self.metadata.uid != oldPod.metadata.uid}
  - {expect: service/db-dc-a-1, cel: self.spec.clusterIP != oldService.spec.clusterIP}
  - {expect: events, to: {reason: PersistentVolumeClaimDeleted}, count: 1}
  - {expect: events, to: {reason: PodDeleted, involvedObject: {uid: "${oldPod.metadata.uid}"}}, count: 1}
  - {expect: events, to: {reason: ServiceDeleted}, count: 1}
