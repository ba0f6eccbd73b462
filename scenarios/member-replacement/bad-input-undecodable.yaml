description: A cluster that cannot be decoded is told which field is wrong, and its neighbour is served as ever.
tags: [member-replacement, bad-input]
include: [_running.yaml]
given:
  - apiVersion: scylla.scylladb.com/v1
    kind: ScyllaCluster
    metadata: {name: broken}
    spec:
      version: 4.4.2
      datacenter: {name: dc, racks: [{name: a, members: 1, storage: {capacity: 1Gi}, volumes: [{name: 7}]}]}
steps:
  - expect: scyllacluster/broken
    cel: self.status.message.startsWith('spec.datacenter.racks[0].volumes[0].name')
  - {expect: events, to: {type: Warning, reason: InvalidRack}, cel: "self.message.contains('volumes[0].name')", count: 1}
  - delete: service/db-client
  - expect: service/db-client
  - {absent: services, selector: scylla/cluster=broken}
