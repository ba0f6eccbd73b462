description: A new user gets a Secret and then a role with its flags, in any case, and may log in unless it says nologin.
tags: [cluster-lifecycle, P23]
include: [_running.yaml]
steps:
  - {patch: pg/acid-db, with: {spec: {users: {batch_job: [CreateDB, noinherit], readers: [NOLOGIN]}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2"}}}
  - expect: secret/batch-job.acid-db.credentials.postgresql.acid.zalan.do
    cel: string(base64.decode(self.data.username)) == 'batch_job'
  - expect: sql
    to: {servers: {acid-db: {roles: {batch_job: {flags: [createdb, noinherit, login], password: secret}, readers: {flags: []}}}}}
