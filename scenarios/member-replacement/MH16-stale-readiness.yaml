description: A cached pod that still looks ready does not cost another member its disk.
tags: [member-replacement, MH16]
include: [_running.yaml]
never: [{verb: delete}]
steps:
  - freeze: pods
  - freeze: statefulsets
  - {pod: db-dc-a-0, becomes: unready}
  - {patch: service/db-dc-a-1, with: {metadata: {labels: {scylla/replace: ""}}}}
  - {expect: scyllacluster/db, cel: "self.status.?message.orValue('').contains('no other member is ready')"}
  - thaw: pods
  - thaw: statefulsets
  - {expect: pvc/data-db-dc-a-1, to: {metadata: {deletionTimestamp: null}}, for: 2s}
