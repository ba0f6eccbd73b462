description: A manifest that is deleted without its dependents leaves the cluster running, and a new one adopts it.
tags: [cluster-lifecycle, P49]
include: [_unguarded.yaml]
never: [{verb: delete}]
steps:
  - {delete: pg/acid-new, cascade: orphan}
  - absent: pg/acid-new
  - {expect: secrets, to: {metadata: {ownerReferences: null}}, count: 2}
  - apply: fixtures/new.yaml
  - {expect: pg/acid-new, to: {status: {PostgresClusterStatus: Running}}}
  - {expect: sts/acid-new, to: {metadata: {ownerReferences: [{name: acid-new}]}}}
