description: A refused statement is reported without its text, and tried again.
tags: [cluster-lifecycle, P31, PH14]
include: [_running.yaml]
settings: {postgresSqlRetry: 3s}
steps:
  - {set: sql, with: {servers: {acid-db: {trouble: read-only}}}}
  - {patch: pg/acid-db, with: {spec: {users: {clerk: []}}}}
  - expect: pg/acid-db
    to:
      status:
        PostgresClusterStatus: UpdateFailed
        Message: 'cannot create role "clerk": cannot execute this in a read-only transaction'
  - {set: sql, with: {servers: {acid-db: {trouble: null}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, Message: null}}}
  - {expect: sql, to: {servers: {acid-db: {roles: {clerk: {password: secret}}}}}}
