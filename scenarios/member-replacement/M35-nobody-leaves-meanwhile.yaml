description: Nobody is asked to leave while a successor is being refilled.
tags: [member-replacement, M35]
include: [_successor.yaml]
steps:
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [{name: a, members: 2, storage: {capacity: 1Gi}}, {name: b, members: 1, storage: {capacity: 1Gi}}]}}}
  - {expect: scyllacluster/db, to: {status: {racks: {b: {readyMembers: 1}}}}}
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [{name: a, members: 2, storage: {capacity: 1Gi}}, {name: b, members: 0, storage: {capacity: 1Gi}}]}}}
  - {expect: service/db-dc-b-0, to: {metadata: {labels: {scylla/decommissioned: null}}}, for: 2s}
  - {pod: db-dc-a-1, becomes: ready}
  - {expect: service/db-dc-b-0, to: {metadata: {labels: {scylla/decommissioned: "false"}}}}
