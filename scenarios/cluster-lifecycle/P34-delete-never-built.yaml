description: A manifest with nothing built goes at once, even if its name is too long to be in a label.
tags: [cluster-lifecycle, P34]
include: [_base.yaml]
given:
  - apiVersion: acid.zalan.do/v1
    kind: postgresql
    metadata:
      name: acid-name-that-is-longer-than-the-sixty-three-characters-of-a-label
      finalizers: [postgres-operator.acid.zalan.do]
    spec: {}
steps:
  - {expect: pg, to: {status: {PostgresClusterStatus: Invalid}}}
  - {delete: pg, selector: {}}
  - {expect: pg, count: 0}
