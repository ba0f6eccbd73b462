description: Lowering a rack asks its highest member to leave, even if that Service is missing, and scales nothing yet.
tags: [member-replacement, M9]
include: [_running.yaml]
steps:
  - stop: operator
  - delete: service/db-dc-a-1
  - patch: scyllacluster/db
    with:
      spec:
        datacenter:
          racks: [{name: a, members: 1, storage: {capacity: 1Gi}}, {name: b, members: 0, storage: {capacity: 1Gi}}]
  - start: operator
  - expect: service/db-dc-a-1
    to: {metadata: {labels: {scylla/decommissioned: "false"}}}
  - expect: scyllacluster/db
    to:
      status:
        racks:
          a: {members: 2, conditions: [{type: MemberDecommissioning, status: "True"}, {type: MemberLeaving, status: "True"}]}
          b: {members: 0, version: 4.4.2, conditions: null}
