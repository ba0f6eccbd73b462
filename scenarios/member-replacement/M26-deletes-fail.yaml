description: Each of the three deletes fails once. It is reported and tried again, and no later step overtakes it.
tags: [member-replacement, M26, MH4]
include: [_running.yaml]
never:
  - verb: delete
    resource: pods
    cel: objects('pvc').exists(c, c.metadata.uid == oldClaim.metadata.uid && !has(c.metadata.deletionTimestamp))
  - verb: delete
    resource: services
    cel: objects('pods').exists(p, p.metadata.uid == oldPod.metadata.uid && !has(p.metadata.deletionTimestamp))
steps:
  - {fault: error, when: {verb: delete, resource: persistentvolumeclaims}}
  - {fault: error, when: {verb: delete, resource: pods}}
  - {fault: error, when: {verb: delete, resource: services}}
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {scylla/replace: ""}}}
  - {expect: service/db-dc-a-1, cel: self.metadata.uid != oldService.metadata.uid, within: 30s}
  - {expect: scyllacluster/db, to: {status: {racks: {a: {readyMembers: 2, conditions: null}}}}, within: 30s}
  - {expect: events, to: {type: Warning, reason: DeletePersistentVolumeClaimFailed}, count: 1}
  - {expect: events, to: {type: Warning, reason: DeletePodFailed}, count: 1}
  - {expect: events, to: {type: Warning, reason: DeleteServiceFailed}, count: 1}
