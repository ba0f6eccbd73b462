description: The data stays too if the garbage collector has finished orphaning before the operator sees the deletion.
tags: [cluster-lifecycle, P49]
include: [_unguarded.yaml]
never: [{verb: delete}]
steps:
  - stop: operator
  - {delete: pg/acid-new, cascade: orphan}
  - {expect: pg/acid-new, cel: "self.metadata.finalizers == ['postgres-operator.acid.zalan.do']"}
  - start: operator
  - absent: pg/acid-new
  - expect: pvc/pgdata-acid-new-0
  - {expect: events, to: {reason: Orphaned}, count: 1}
