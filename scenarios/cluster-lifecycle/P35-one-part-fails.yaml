description: A claim that cannot be deleted stops nothing else, and the status says what is left.
tags: [cluster-lifecycle, P35]
include: [_running.yaml]
steps:
  - {fault: error, when: {verb: delete, resource: pvc}}
  - {hold: retry, when: {verb: delete, resource: pvc, skip: 1}}
  - delete: pg/acid-db
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Deleting}}, cel: "self.status.?Message.orValue('').contains('pgdata-acid-db-0')", within: 20s}
  - {absent: services, selector: application=spilo}
  - release: retry
  - {absent: pg/acid-db, within: 20s}
