description: Deleting the manifest takes the pods first, then everything else with the cluster's labels, then the finalizer.
tags: [cluster-lifecycle, P33]
include: [_running.yaml]
x-labels: &labels {application: spilo, cluster-name: acid-db}
given:
  - {apiVersion: v1, kind: Endpoints, metadata: {name: acid-db-config, labels: *labels}}
  - {apiVersion: v1, kind: Service, metadata: {name: acid-db-config, labels: *labels}, spec: {clusterIP: None}}
  - {apiVersion: v1, kind: Endpoints, metadata: {name: acid-other-config, labels: {<<: *labels, cluster-name: acid-other}}}
never: [{verb: delete, cel: "!(request.resource in ['statefulsets', 'pods']) && size(objects('pods')) > 0"}]
steps:
  - delete: pg/acid-db
  - {absent: pg/acid-db, within: 30s}
  - {expect: endpoints, selector: application=spilo, to: {metadata: {name: acid-other-config}}}
  - {expect: events, to: {type: Normal, reason: Delete}, count: 1}
