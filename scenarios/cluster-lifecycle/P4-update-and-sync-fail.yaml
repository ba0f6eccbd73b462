description: The same failure reads UpdateFailed after an edit and SyncFailed otherwise, and both are retried.
tags: [cluster-lifecycle, P4, PH5]
include: [_running.yaml]
steps:
  - {fault: error, when: {verb: patch, resource: services}}
  - {hold: update, when: {verb: patch, resource: services, skip: 1}}
  - {patch: pg/acid-db, with: {spec: {enableMasterLoadBalancer: true}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: UpdateFailed, RunningGeneration: "1"}}}
  - advance: 100ms
  - release: update
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2", Message: null}}}
  - {fault: error, when: {verb: create, resource: pdb}}
  - {hold: sync, when: {verb: create, resource: pdb, skip: 1}}
  - delete: pdb/postgres-acid-db-pdb
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: SyncFailed}}}
  - advance: 100ms
  - release: sync
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, Message: null}}}
  - {expect: events, to: {type: Warning, reason: Update}, count: 1}
  - {expect: events, to: {type: Warning, reason: Sync}, count: 1}
