description: The status stops saying Running as soon as the master is gone, and does not keep a fault that is mended.
tags: [cluster-lifecycle, P46]
include: [_running.yaml]
steps:
  - {set: sql, with: {servers: {acid-db: {trouble: down}}}}
  - restart: operator
  - {expect: pg/acid-db, cel: "self.status.?Message.orValue('').startsWith('cannot connect')"}
  - {set: sql, with: {servers: {acid-db: {trouble: null}}}}
  - delete: pod/acid-db-0
  - {expect: pg/acid-db, to: &down {status: {PostgresClusterStatus: SyncFailed, Message: "not ready: pod acid-db-0 has no role"}}}
  - {patch: pod/acid-db-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "1", Message: null, WaitingForPatroniSince: null}}}
  - delete: pod/acid-db-0
  - {expect: pg/acid-db, to: *down}
