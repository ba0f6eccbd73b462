description: A deleted pod that lingers past the time limit fails the update, which ends well once it has gone.
tags: [cluster-lifecycle, P15]
include: [_running.yaml]
settings: {postgresReadyTimeout: 8s}
steps:
  - {patch: pod/acid-db-0, with: {metadata: {finalizers: [example.com/keep]}}}
  - {patch: pg/acid-db, with: {spec: {postgresql: {parameters: {work_mem: 8MB}}}}}
  - expect: pg/acid-db
    to: {status: {PostgresClusterStatus: UpdateFailed, Message: "not ready after 8s: pod acid-db-0 is still terminating"}}
    within: 15s
  - {patch: pod/acid-db-0, with: {metadata: {finalizers: null}}}
  - {expect: pod/acid-db-0, cel: self.metadata.uid != oldPod.metadata.uid}
  - {patch: pod/acid-db-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, Message: null}}}
