description: A user and a database that leave the manifest stay in Postgres, and so does the Secret.
tags: [cluster-lifecycle, P30]
include: [_running.yaml]
never: [{service: sql, verb: write}]
steps:
  - {patch: pg/acid-db, with: {spec: {users: null, databases: null}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2"}}}
  - {expect: sql, to: {servers: {acid-db: {roles: {app: {password: secret}}, databases: {shop: app}}}}}
  - expect: secret/app.acid-db.credentials.postgresql.acid.zalan.do
