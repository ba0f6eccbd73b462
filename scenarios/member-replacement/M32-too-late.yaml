description: Once the claim is terminating, a label that is removed is put back, and the replacement is carried through.
tags: [member-replacement, M32]
include: [_running.yaml]
steps:
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {scylla/replace: ""}}}
  - {expect: pvc/data-db-dc-a-1, cel: has(self.metadata.deletionTimestamp)}
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {scylla/replace: null}}}
  - {expect: service/db-dc-a-1, cel: self.metadata.uid != oldService.metadata.uid, within: 30s}
  - {expect: scyllacluster/db, to: {status: {racks: {a: {readyMembers: 2, conditions: null}}}}, within: 30s}
