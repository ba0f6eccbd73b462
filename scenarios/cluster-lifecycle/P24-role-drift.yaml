description: A role gets its listed flags and the Secret's password back, and keeps a flag that is not listed.
tags: [cluster-lifecycle, P24]
include: [_running.yaml]
never: [{verb: write, resource: secrets}]
steps:
  - {set: sql, with: {servers: {acid-db: {roles: {app: {flags: [login, replication], password: changed-by-hand}}}}}}
  - {patch: pg/acid-db, with: {spec: {users: {app: [createdb]}}}}
  - {expect: sql, to: {servers: {acid-db: {roles: {app: {flags: [login, replication, createdb], password: secret}}}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2"}}}
