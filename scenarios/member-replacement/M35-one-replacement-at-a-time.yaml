description: A member that is serving keeps its disk while another one is being refilled, although a third is ready.
tags: [member-replacement, M35]
include: [_running.yaml]
steps:
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [{name: a, members: 2, storage: {capacity: 1Gi}}, {name: b, members: 1, storage: {capacity: 1Gi}}]}}}
  - {expect: scyllacluster/db, to: {status: {racks: {b: {readyMembers: 1}}}}}
  - {patch: service/db-dc-b-0, with: {metadata: {labels: {scylla/replace: ""}}}}
  - {expect: pvc/data-db-dc-b-0, cel: has(self.metadata.deletionTimestamp)}
  - {patch: service/db-dc-a-1, with: {metadata: {labels: {scylla/replace: ""}}}}
  - {expect: scyllacluster/db, cel: "self.status.?message.orValue('').contains('db-dc-b-0 must finish first')"}
  - {expect: pvc/data-db-dc-a-1, to: {metadata: {deletionTimestamp: null}}, for: 2s}
  - {expect: pvc/data-db-dc-a-1, cel: self.metadata.uid != oldClaim.metadata.uid, within: 50s}
  - {expect: scyllacluster/db, to: {status: {message: null, racks: {a: {members: 2, readyMembers: 2, conditions: null}}}}, within: 40s}
