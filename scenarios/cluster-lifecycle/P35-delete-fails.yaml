description: A claim that cannot be deleted keeps the finalizer in place, with a Warning, until it can.
tags: [cluster-lifecycle, P35, PH17]
include: [_running.yaml]
steps:
  - {fault: error, when: {verb: delete, resource: pvc}}
  - {hold: retry, when: {verb: delete, resource: pvc, skip: 1}}
  - delete: pg/acid-db
  - {expect: events, to: {type: Warning, reason: Delete}, cel: self.message.contains('pgdata-acid-db-0'), count: 1, within: 20s}
  - {expect: pg/acid-db, to: {metadata: {finalizers: [postgres-operator.acid.zalan.do]}}}
  - {expect: events, to: {type: Normal, reason: Delete}, count: 1}
  - release: retry
  - {absent: pg/acid-db, within: 20s}
