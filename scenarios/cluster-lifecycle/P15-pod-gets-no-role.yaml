description: A restarted pod that gets no role in ten minutes fails the update and halts the roll, until it recovers.
tags: [cluster-lifecycle, P15]
include: [_pair.yaml]
settings: {postgresReadyCheck: 5m}
steps:
  - {patch: pg/acid-db, with: {spec: {resources: {limits: {memory: 1Gi}}}}}
  - {expect: pod/acid-db-1, to: &renewed {spec: {containers: [{resources: {limits: {memory: 1Gi}}}]}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Updating}}, for: 9m}
  - expect: pg/acid-db
    to: {status: {PostgresClusterStatus: UpdateFailed, Message: "not ready after 10m: pod acid-db-1 has no role"}}
    within: 61s
  - {patch: pod/acid-db-1, with: {metadata: {labels: {spilo-role: replica}}}}
  - {expect: pod/acid-db-0, to: *renewed}
  - {patch: pod/acid-db-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, Message: null}}}
