description: A master that has crashed keeps its label, yet is not called running, and gets the memory that it lacks.
tags: [cluster-lifecycle, P45, P46]
include: [_running.yaml]
steps:
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running}}}
  - {pod: acid-db-0, becomes: unready}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: SyncFailed, Message: "not ready: pod acid-db-0 is not ready"}}}
  - {patch: pg/acid-db, with: {spec: {resources: {limits: {memory: 1Gi}}}}}
  - {expect: pod/acid-db-0, to: {spec: {containers: [{resources: {limits: {memory: 1Gi}}}]}}}
  - {patch: pod/acid-db-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2", Message: null, WaitingForPatroniSince: null}}}
