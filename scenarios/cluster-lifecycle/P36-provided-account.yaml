description: An account that a person made is bound to the role of a new cluster, and is neither changed nor deleted.
tags: [cluster-lifecycle, P36]
include: [_base.yaml]
given: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: postgres-pod, annotations: {example.com/identity: backups}}}]
never: [{verb: write, resource: serviceaccounts}]
steps:
  - apply: fixtures/new.yaml
  - expect: pod/acid-new-0
  - expect: rolebinding/postgres-acid-new-patroni
  - delete: pg/acid-new
  - {absent: pg/acid-new, within: 30s}
  - {expect: serviceaccount/postgres-pod, to: {metadata: {ownerReferences: null}}}
