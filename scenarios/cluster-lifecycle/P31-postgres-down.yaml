description: While Postgres is down the children are still repaired, and it is tried again within 15 seconds.
tags: [cluster-lifecycle, P31]
include: [_running.yaml]
steps:
  - {set: sql, with: {servers: {acid-db: {trouble: down}}}}
  - delete: service/acid-db-repl
  - expect: service/acid-db-repl
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: SyncFailed}}, cel: self.status.Message.startsWith('cannot connect')}
  - advance: 4s
  - {set: sql, with: {servers: {acid-db: {trouble: null}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, Message: null}}, within: 16s}
