description: A dropped rack whose StatefulSet is lost is remembered, so that it comes back with all its members.
tags: [member-replacement, M19]
include: [_running.yaml]
never: [{verb: delete}]
steps:
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: []}}}
  - expect: scyllacluster/db
    to: {status: {observedGeneration: 2}}
  - delete: statefulset/db-dc-a
  - expect: scyllacluster/db
    to: {status: {racks: {a: {members: 2, readyMembers: 0}}}}
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [{name: a, members: 1, storage: {capacity: 1Gi}}]}}}
  - expect: statefulset/db-dc-a
    to: {spec: {replicas: 2}}
