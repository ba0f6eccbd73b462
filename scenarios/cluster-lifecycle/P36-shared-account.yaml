description: The clusters of a namespace share the account, which goes with the last of them.
tags: [cluster-lifecycle, P36]
include: [_base.yaml]
x-spec: &spec {teamId: acid, numberOfInstances: 1, postgresql: {version: "14"}, volume: {size: 1Gi}}
steps:
  - apply: fixtures/new.yaml
  - expect: pod/acid-new-0
  - {remember: serviceaccount/postgres-pod, as: shared}
  - apply: {apiVersion: acid.zalan.do/v1, kind: postgresql, metadata: {name: acid-other}, spec: *spec}
  - expect: pod/acid-other-0
  - delete: pg/acid-new
  - {absent: pg/acid-new, within: 30s}
  - absent: role/postgres-acid-new-patroni
  - {expect: serviceaccount/postgres-pod, cel: self.metadata.uid == shared.metadata.uid && size(self.metadata.ownerReferences) == 1}
  - delete: pg/acid-other
  - {absent: serviceaccount/postgres-pod, within: 30s}
