description: An edit that the watch never delivered is applied by the next reconcile, whatever starts it.
tags: [cluster-lifecycle, PH5]
include: [_running.yaml]
steps:
  - freeze: pg
  - {patch: pg/acid-db, with: {spec: {databases: {more: app}}}}
  - delete: pdb/postgres-acid-db-pdb
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2"}}}
  - {expect: sql, to: {servers: {acid-db: {databases: {more: app}}}}}
