description: A rack grows by two members in one step.
tags: [member-replacement, M8]
include: [_running.yaml]
never: [{verb: patch, resource: statefulsets, cel: request.body.spec.replicas != 4}]
steps:
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [{name: a, members: 4, storage: {capacity: 1Gi}}]}}}
  - expect: scyllacluster/db
    to: {status: {racks: {a: {members: 4, readyMembers: 4}}}}
    within: 20s
  - {expect: services, selector: "scylla/rack=a,!scylla/seed", count: 2}
