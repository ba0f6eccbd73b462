description: A reconcile that waits for a terminating Service does not leave a cluster without a master at Running.
tags: [cluster-lifecycle, P46]
include: [_running.yaml]
steps:
  - {patch: service/acid-db-repl, with: {metadata: {finalizers: [example.com/keep]}}}
  - delete: service/acid-db-repl
  - {pod: acid-db-0, becomes: unready}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: SyncFailed}}}
  - {patch: service/acid-db-repl, with: {metadata: {finalizers: null}}}
  - {pod: acid-db-0, becomes: ready}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, Message: null}}}
