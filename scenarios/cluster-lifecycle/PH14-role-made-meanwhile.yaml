description: A role that appears just before ours is no failure. The catalogue is read again, and the role is altered.
tags: [cluster-lifecycle, PH14]
include: [_running.yaml]
steps:
  - {hold: create, when: {service: sql, verb: create-role}}
  - {patch: pg/acid-db, with: {spec: {users: {clerk: []}}}}
  - {set: sql, with: {servers: {acid-db: {roles: {clerk: {password: set-by-hand}}}}}}
  - release: create
  - {expect: sql, to: {servers: {acid-db: {roles: {clerk: {flags: [login], password: secret}}}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2"}}}
  - {expect: events, to: {type: Warning, reason: Update}, count: 0}
