description: With a single worker, a server that never answers holds up another cluster only until the time limit.
tags: [cluster-lifecycle, PH9]
include: [_running.yaml]
settings: {postgresWorkers: 1, postgresSqlTimeout: 2s}
steps:
  - {set: sql, with: {servers: {acid-db: {trouble: silent}}}}
  - delete: pdb/postgres-acid-db-pdb
  - expect: pg/acid-db
    to: {status: {PostgresClusterStatus: SyncFailed, Message: "cannot connect to Postgres: no answer within 2s"}}
  - apply: fixtures/new.yaml
  - expect: pod/acid-new-0
  - {patch: pod/acid-new-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {expect: pg/acid-new, to: {status: {PostgresClusterStatus: Running}}}
