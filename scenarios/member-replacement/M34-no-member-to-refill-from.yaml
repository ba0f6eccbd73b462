description: A replacement waits, with a reason, until another member is ready.
tags: [member-replacement, M34]
include: [_running.yaml]
steps:
  - {pod: db-dc-a-0, becomes: unready}
  - {expect: scyllacluster/db, to: {status: {racks: {a: {readyMembers: 1}}}}}
  - {patch: service/db-dc-a-1, with: {metadata: {labels: {scylla/replace: ""}}}}
  - {expect: scyllacluster/db, cel: "self.status.?message.orValue('').contains('no other member is ready')"}
  - {expect: events, to: {type: Warning, reason: ReplaceBlocked, involvedObject: {name: db-dc-a-1}}, count: 1}
  - {expect: pvc/data-db-dc-a-1, to: {metadata: {deletionTimestamp: null}}, for: 2s}
  - {pod: db-dc-a-0, becomes: ready}
  - {expect: pvc/data-db-dc-a-1, cel: self.metadata.uid != oldClaim.metadata.uid, within: 30s}
  - {expect: scyllacluster/db, to: {status: {message: null, racks: {a: {members: 2, readyMembers: 2, conditions: null}}}}, within: 40s}
