description: A manifest outside the watched namespace is not touched, while one inside is.
tags: [cluster-lifecycle, P7]
include: [_base.yaml]
settings: {namespaces: [watched]}
never: [{verb: write, cel: request.namespace != 'watched'}]
steps:
  - apply: fixtures/new.yaml
  - apply: {apiVersion: acid.zalan.do/v1, kind: postgresql, metadata: {name: empty, namespace: watched}, spec: {}}
  - {expect: watched/pg/empty, to: {status: {PostgresClusterStatus: Invalid}}}
  - {expect: pg/acid-new, to: {metadata: {finalizers: null}, status: null}, for: 2s}
