description: Entries for the roles that Spilo manages are skipped.
tags: [cluster-lifecycle, P27]
include: [_running.yaml]
never: [{verb: write, resource: secrets}, {service: sql, verb: write}]
steps:
  - {patch: pg/acid-db, with: {spec: {users: {postgres: [nologin], standby: [superuser], admin: [], cron_admin: []}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2"}}}
