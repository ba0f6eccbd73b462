description: If the other member goes down after the claim was deleted, the old pod stays, and with it the data.
tags: [member-replacement, M34]
include: [_running.yaml]
steps:
  - {patch: service/db-dc-a-1, with: {metadata: {labels: {scylla/replace: ""}}}}
  - {expect: pvc/data-db-dc-a-1, cel: has(self.metadata.deletionTimestamp)}
  - {pod: db-dc-a-0, becomes: unready}
  - {expect: scyllacluster/db, cel: "self.status.?message.orValue('').contains('no other member is ready')"}
  - {expect: pod/db-dc-a-1, to: {metadata: {uid: "${oldPod.metadata.uid}", deletionTimestamp: null}}, for: 12s}
  - {pod: db-dc-a-0, becomes: ready}
  - {expect: pvc/data-db-dc-a-1, cel: self.metadata.uid != oldClaim.metadata.uid, within: 30s}
  - {expect: scyllacluster/db, to: {status: {message: null, racks: {a: {members: 2, readyMembers: 2, conditions: null}}}}, within: 40s}
