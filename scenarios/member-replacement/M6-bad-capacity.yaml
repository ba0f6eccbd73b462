description: A rack whose capacity is no quantity gets no StatefulSet, and the status and an event name the field.
tags: [member-replacement, M6, bad-input]
include: [_running.yaml]
never: [{verb: write, resource: statefulsets}]
steps:
  - patch: scyllacluster/db
    with:
      spec:
        datacenter:
          racks: [{name: a, members: 2, storage: {capacity: 1Gi}}, {name: b, members: 1, storage: {capacity: plenty}}]
  - expect: scyllacluster/db
    to: {status: {observedGeneration: 2, racks: {a: {readyMembers: 2}}}}
    cel: self.status.message.startsWith('spec.datacenter.racks[1].storage.capacity')
  - expect: events
    to: {type: Warning, reason: InvalidRack, involvedObject: {kind: ScyllaCluster}}
    cel: self.message.contains('storage.capacity')
    count: 1
