description: A replacement that has taken the disk is finished although its rack is dropped from the spec.
tags: [member-replacement, M44]
include: [_running.yaml]
steps:
  - {patch: service/db-dc-a-1, with: {metadata: {labels: {scylla/replace: ""}}}}
  - {expect: pvc/data-db-dc-a-1, cel: has(self.metadata.deletionTimestamp)}
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: []}}}
  - {expect: pvc/data-db-dc-a-1, cel: self.metadata.uid != oldClaim.metadata.uid, within: 30s}
  - {expect: scyllacluster/db, to: {status: {racks: {a: {members: 2, readyMembers: 2, conditions: null}}}}, within: 40s}
