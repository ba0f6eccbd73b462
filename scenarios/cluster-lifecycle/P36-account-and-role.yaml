description: Patroni has its account and its role before the first pod, and gets them back if they are lost.
tags: [cluster-lifecycle, P36]
include: [_base.yaml]
never: [{verb: create, resource: sts, cel: "!objects('rolebindings').exists(b, b.metadata.name == 'postgres-acid-new-patroni')"}]
steps:
  - apply: fixtures/new.yaml
  - {expect: pod/acid-new-0, to: {spec: {serviceAccountName: postgres-pod}}}
  - {patch: pod/acid-new-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {expect: pg/acid-new, to: {status: {PostgresClusterStatus: Running}}}
  - {patch: role/postgres-acid-new-patroni, with: {rules: []}}
  - {expect: role/postgres-acid-new-patroni, to: {rules: [{resources: [pods], verbs: [patch]}]}}
  - delete: rolebinding/postgres-acid-new-patroni
  - expect: rolebinding/postgres-acid-new-patroni
    to: {roleRef: {name: postgres-acid-new-patroni}, subjects: [{kind: ServiceAccount, name: postgres-pod}]}
  - delete: serviceaccount/postgres-pod
  - expect: serviceaccount/postgres-pod
