description: Once the member has left, replicas fall by one; then its claim is deleted, and then its Service.
tags: [member-replacement, M11, M12]
include: [_leaving.yaml]
steps:
  - {hold: pruning, when: {verb: delete, resource: persistentvolumeclaims}}
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {scylla/decommissioned: "true"}}}
  - absent: pod/db-dc-a-1
  - expect: service/db-dc-a-1
  - release: pruning
  - absent: pvc/data-db-dc-a-1
  - absent: service/db-dc-a-1
  - expect: scyllacluster/db
    to: {status: {racks: {a: {members: 1, readyMembers: 1, conditions: null}}}}
