description: When two racks are lowered together, members leave one at a time, in spec order and highest first.
tags: [member-replacement, M13]
include: [_running.yaml]
x-left: &left {metadata: {labels: {scylla/decommissioned: "true"}}}
x-asked: &asked {metadata: {labels: {scylla/decommissioned: "false"}}}
x-disk: &disk {capacity: 1Gi}
steps:
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [{name: b, members: 1, storage: *disk}, {name: a, members: 2, storage: *disk}]}}}
  - expect: scyllacluster/db
    to: {status: {racks: {b: {readyMembers: 1}}}}
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [{name: b, members: 0, storage: *disk}, {name: a, members: 0, storage: *disk}]}}}
  - {expect: service/db-dc-b-0, to: *asked}
  - {patch: service/db-dc-b-0, with: *left}
  - {expect: service/db-dc-a-1, to: *asked}
  - {patch: service/db-dc-a-1, with: *left}
  - {expect: service/db-dc-a-0, to: *asked}
  - expect: scyllacluster/db
    to: {status: {racks: {a: {members: 1, readyMembers: 1}, b: {members: 0, conditions: null}}}}
