description: A surplus member that has not said that it left keeps its Service and its claim.
tags: [member-replacement, M15]
include: [_running.yaml]
given:
  - fixtures/left-claim.yaml
  - apiVersion: v1
    kind: Service
    metadata:
      name: db-dc-a-2
      labels: {scylla/cluster: db, scylla/rack: a}
      ownerReferences: [{apiVersion: scylla.scylladb.com/v1, kind: ScyllaCluster, name: db, controller: true}]
    spec: {ports: [{port: 9042}]}
never: [{verb: delete}]
steps:
  - {expect: events, to: {type: Warning, reason: PruneRefused, involvedObject: {name: db-dc-a-2}}, count: 1}
  - {expect: pvc/data-db-dc-a-2, to: {metadata: {deletionTimestamp: null}}, for: 2s}
