description: A rack without members that is dropped from the spec loses its StatefulSet and its status.
tags: [member-replacement, M19]
include: [_running.yaml]
x-kept: &kept {name: a, members: 2, storage: {capacity: 1Gi}}
steps:
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [*kept, {name: b, members: 0, storage: {capacity: 1Gi}}]}}}
  - expect: scyllacluster/db
    to: {status: {racks: {b: {members: 0, stale: false}}}}
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [*kept]}}}
  - absent: statefulset/db-dc-b
  - expect: scyllacluster/db
    to: {status: {observedGeneration: 3, racks: {a: {members: 2}, b: null}}}
