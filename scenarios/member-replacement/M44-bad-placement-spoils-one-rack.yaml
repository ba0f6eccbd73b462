description: A placement that cannot be decoded is reported, and the other racks are still built, shrunk and pruned.
tags: [member-replacement, M44]
include: [_running.yaml, _sidecar.yaml]
steps:
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [{name: b, members: 1, storage: {capacity: 1Gi}, placement: {tolerations: all}}, {name: a, members: 1, storage: {capacity: 1Gi}}, {name: c, members: 1, storage: {capacity: 1Gi}}]}}}
  - {expect: scyllacluster/db, cel: "self.status.?message.orValue('').contains('racks[0].placement.tolerations')"}
  - {expect: service/db-dc-a-1, to: {metadata: {labels: {scylla/decommissioned: "false"}}}}
  - absent: pvc/data-db-dc-a-1
  - absent: service/db-dc-a-1
  - absent: statefulset/db-dc-b
  - {expect: scyllacluster/db, to: {status: {racks: {a: {members: 1}, c: {readyMembers: 1}}}}}
