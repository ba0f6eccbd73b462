description: A rack whose `members` is left out is reported, and nobody is asked to leave.
tags: [member-replacement]
include: [_running.yaml]
never: [{verb: delete}, {verb: patch, resource: statefulsets}, {verb: patch, resource: services}]
steps:
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [{name: a, storage: {capacity: 1Gi}}]}}}
  - expect: scyllacluster/db
    to: {status: {observedGeneration: 2, racks: {a: {members: 2}}}}
    cel: "self.status.message.contains('members: must be given')"
