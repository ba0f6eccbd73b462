description: The last member cannot leave, so its request is withdrawn when the spec calls for members again.
tags: [member-replacement, M42]
include: [_leaving.yaml, _sidecar.yaml]
steps:
  - absent: service/db-dc-a-1
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [{name: a, members: 0, storage: {capacity: 1Gi}}]}}}
  - {expect: service/db-dc-a-0, to: {metadata: {labels: {scylla/decommissioned: "false"}}}}
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [{name: a, members: 2, storage: {capacity: 1Gi}}]}}}
  - {expect: scyllacluster/db, to: {status: {message: null, racks: {a: {members: 2, readyMembers: 2, conditions: null}}}}, within: 40s}
