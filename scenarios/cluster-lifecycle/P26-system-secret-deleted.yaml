description: A lost system Secret is not invented anew. The status names it until a person restores it.
tags: [cluster-lifecycle, P26, PH13]
include: [_running.yaml]
never: [{verb: create, resource: secrets}, {verb: delete}]
steps:
  - delete: secret/postgres.acid-db.credentials.postgresql.acid.zalan.do
  - expect: pg/acid-db
    to: {status: {PostgresClusterStatus: SyncFailed}}
    cel: self.status.Message.contains('postgres.acid-db.credentials.postgresql.acid.zalan.do')
  - apply:
      apiVersion: v1
      kind: Secret
      metadata: {name: postgres.acid-db.credentials.postgresql.acid.zalan.do, labels: {application: spilo, cluster-name: acid-db}}
      stringData: {username: postgres, password: pw-of-postgres}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, Message: null}}}
