description: A new cluster gets its client Service, a Service for each member, and a StatefulSet.
tags: [member-replacement, M1]
include: [_base.yaml]
steps:
  - apply:
      apiVersion: scylla.scylladb.com/v1
      kind: ScyllaCluster
      metadata: {name: db}
      spec:
        version: 4.4.2
        datacenter: {name: dc, racks: [{name: a, members: 3, storage: {capacity: 1Gi}}]}
  - expect: scyllacluster/db
    to:
      status:
        observedGeneration: 1
        racks: {a: {version: 4.4.2, members: 3, readyMembers: 3, updatedMembers: 3, stale: false, conditions: null}}
    within: 20s
  - expect: service/db-client
    to: {spec: {clusterIP: None, selector: {scylla/cluster: db}, ports: [{port: 9180}, {port: 5090}]}}
  - expect: services
    selector: scylla/rack=a
    to: {spec: {publishNotReadyAddresses: true, ports: [{name: cql, port: 9042}, {name: thrift, port: 9160}]}}
    cel: self.spec.selector['statefulset.kubernetes.io/pod-name'] == self.metadata.name
    count: 3
  - {expect: services, selector: scylla/seed, count: 2}
  - {expect: events, to: {type: Normal, reason: ServiceCreated}, count: 4}
  - {expect: events, to: {type: Normal, reason: StatefulSetCreated}, count: 1}
