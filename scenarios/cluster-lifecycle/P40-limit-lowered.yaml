description: For a lowered limit the master restarts first, since a replica cannot start with less than its master has.
tags: [cluster-lifecycle, P40]
include: [_changed-parameter.yaml]
never:
  - {service: replica, cel: "objects('pods').exists(p, p.metadata.name == 'acid-db-0' && p.metadata.annotations.status.contains('pending_restart'))"}
steps:
  - patch: pod/acid-db-0
    with: {metadata: {labels: {spilo-role: master}, annotations: {status: '{"state":"running","timeline":1,"xlog_location":900000000,"api_url":"http://master.mock.test/patroni","pending_restart":true,"pending_restart_reason":{"max_connections":{"old_value":"100","new_value":"50"}}}'}}}
  - patch: pod/acid-db-1
    with: {metadata: {labels: {spilo-role: replica}, annotations: {status: '{"state":"running","replication_state":"streaming","timeline":1,"xlog_location":900000000,"api_url":"http://replica.mock.test/patroni","pending_restart":true,"pending_restart_reason":{"max_connections":{"old_value":"100","new_value":"50"}}}'}}}
  - start: operator
  - {expect: events, to: {reason: Update, message: Restarting Postgres in pod acid-db-0 for its parameters}, count: 1}
  - {expect: requests, when: {service: master, path: /restart}}
  - patch: pod/acid-db-0
    with: {metadata: {labels: {spilo-role: master}, annotations: {status: '{"state":"running","timeline":1,"xlog_location":900000000}'}}}
  - {expect: events, to: {reason: Update, message: Restarting Postgres in pod acid-db-1 for its parameters}, count: 1}
  - {expect: requests, when: {service: replica, path: /restart}}
  - patch: pod/acid-db-1
    with: {metadata: {labels: {spilo-role: replica}, annotations: {status: '{"state":"running","replication_state":"streaming","timeline":1,"xlog_location":900000000}'}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2", Message: null, WaitingForPatroniSince: null}}}
