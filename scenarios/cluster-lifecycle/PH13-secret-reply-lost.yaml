description: After the reply to a Secret's creation is lost, the stored password is the one that Postgres gets.
tags: [cluster-lifecycle, PH13]
include: [_running.yaml]
never: [{verb: patch, resource: secrets}]
steps:
  - {fault: lost-reply, when: {verb: create, resource: secrets}}
  - {patch: pg/acid-db, with: {spec: {users: {clerk: []}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2"}}}
  - {expect: sql, to: {servers: {acid-db: {roles: {clerk: {password: secret}}}}}}
