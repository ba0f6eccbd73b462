description: At no instances the budget lets the master go, and no SQL is tried.
tags: [cluster-lifecycle, P13]
include: [_running.yaml]
never: [{verb: delete}, {service: sql, verb: write}]
steps:
  - {patch: pg/acid-db, with: {spec: {numberOfInstances: 0, databases: {more: app}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2"}}}
  - {expect: pdb/postgres-acid-db-pdb, to: {spec: {minAvailable: 0}}}
  - absent: pod/acid-db-0
