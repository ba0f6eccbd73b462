description: A labelled child with no controller is adopted. One that someone else controls is reported, and outlives the deletion.
tags: [cluster-lifecycle, PH4]
include: [_base.yaml]
x-labels: &labels {application: spilo, cluster-name: acid-new}
given:
  - fixtures/stranger.yaml
  - {apiVersion: v1, kind: Endpoints, metadata: {name: acid-new, labels: *labels}}
  - apiVersion: v1
    kind: Service
    metadata:
      name: acid-new
      labels: *labels
      ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: stranger, controller: true}]
    spec: {ports: [{port: 80}]}
steps:
  - apply: fixtures/new.yaml
  - expect: pg/acid-new
    to: {status: {PostgresClusterStatus: CreateFailed, Message: Service acid-new exists and does not belong to this cluster}}
  - {expect: endpoints/acid-new, to: {metadata: {ownerReferences: [{kind: postgresql, controller: true}]}}}
  - delete: pg/acid-new
  - absent: pg/acid-new
  - {expect: service/acid-new, to: {spec: {ports: [{port: 80}]}}}
