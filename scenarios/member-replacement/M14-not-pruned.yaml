description: A member that has left is not pruned while the StatefulSet still runs it, nor if its Service is terminating.
tags: [member-replacement, M14]
include: [_running.yaml]
given:
  - fixtures/left-claim.yaml
  - apiVersion: v1
    kind: Service
    metadata:
      name: db-dc-a-2
      labels: {scylla/cluster: db, scylla/rack: a, scylla/decommissioned: "true"}
      ownerReferences: [{apiVersion: scylla.scylladb.com/v1, kind: ScyllaCluster, name: db, controller: true}]
      finalizers: [example.com/keep]
      deletionTimestamp: "2020-01-01T00:00:00Z"
    spec: {ports: [{port: 9042}]}
never: [{verb: delete}]
steps:
  - patch: service/db-dc-a-0
    with: {metadata: {labels: {scylla/decommissioned: "true"}}}
  - expect: scyllacluster/db
    to: {status: {racks: {a: {members: 2, conditions: [{type: MemberLeaving}]}}}}
  - {expect: pvc, to: {metadata: {deletionTimestamp: null}}, count: 3, for: 2s}
