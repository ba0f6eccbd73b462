# The rack has been lowered to one member, and member 1 has been asked to leave.
include: [_running.yaml]
steps:
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [{name: a, members: 1, storage: {capacity: 1Gi}}]}}}
  - expect: service/db-dc-a-1
    to: {metadata: {labels: {scylla/decommissioned: "false"}}}
