description: A rack that is dropped from the spec while it has members keeps everything.
tags: [member-replacement, M19]
include: [_running.yaml]
never: [{verb: delete}, {verb: patch, resource: statefulsets}, {verb: patch, resource: services}]
steps:
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: []}}}
  - expect: scyllacluster/db
    to: {status: {observedGeneration: 2, racks: {a: {members: 2, readyMembers: 2}}}}
  - {expect: events, to: {type: Warning, reason: InvalidRack}, count: 1}
