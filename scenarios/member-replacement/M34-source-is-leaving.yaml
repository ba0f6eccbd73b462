description: A member that is leaving the ring does not count as one that can refill a disk.
tags: [member-replacement, M34]
include: [_leaving.yaml]
never: [{verb: delete}]
steps:
  - {patch: service/db-dc-a-0, with: {metadata: {labels: {scylla/replace: ""}}}}
  - {expect: scyllacluster/db, cel: "self.status.?message.orValue('').contains('no other member is ready')"}
  - {expect: pvc/data-db-dc-a-0, to: {metadata: {deletionTimestamp: null}}, for: 2s}
