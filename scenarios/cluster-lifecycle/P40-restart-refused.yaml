description: A restart that Patroni refuses is a fault, which goes when the restart is no longer pending.
tags: [cluster-lifecycle, P40]
include: [_changed-parameter.yaml]
mocks: {replica: [{when: {method: POST}, reply: {status: 401}}]}
steps:
  - patch: pod/acid-db-1
    with: {metadata: {labels: {spilo-role: replica}, annotations: {status: '{"state":"running","replication_state":"streaming","timeline":1,"xlog_location":900000000,"api_url":"http://replica.mock.test/patroni","pending_restart":true,"pending_restart_reason":{"max_connections":{"old_value":"100","new_value":"200"}}}'}}}
  - start: operator
  - expect: pg/acid-db
    to: {status: {PostgresClusterStatus: SyncFailed, Message: "cannot restart Postgres in pod acid-db-1: Patroni answered 401 Unauthorized"}}
  - patch: pod/acid-db-1
    with: {metadata: {labels: {spilo-role: replica}, annotations: {status: '{"state":"running","replication_state":"streaming","timeline":1,"xlog_location":900000000}'}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2", Message: null, WaitingForPatroniSince: null}}}
