description: The claim of someone else's StatefulSet outlives the deletion, though it has the cluster's name and labels.
tags: [cluster-lifecycle, PH4]
# The shared invariants take every labelled claim for the cluster's own.
settings: {controllers: [cluster-lifecycle]}
x-labels: &labels {application: spilo, cluster-name: acid-new, app: theirs}
x-claim: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
given:
  - fixtures/stranger.yaml
  - {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: pgdata-acid-new-0, labels: *labels}, spec: *claim}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: acid-new
      ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: stranger, controller: true}]
    spec:
      replicas: 0
      selector: {matchLabels: {app: theirs}}
      template: {metadata: {labels: *labels}, spec: {containers: [{name: a, image: a}]}}
      volumeClaimTemplates: [{metadata: {name: pgdata}, spec: *claim}]
never: [{verb: delete, resource: persistentvolumeclaims}]
steps:
  - apply: fixtures/new.yaml
  - {expect: pg/acid-new, to: {status: {PostgresClusterStatus: CreateFailed}}}
  - delete: pg/acid-new
  - absent: pg/acid-new
