description: A cluster with no master is reported once the time limit has passed, and runs as soon as it has one.
tags: [cluster-lifecycle, P2]
include: [_base.yaml]
settings: {postgresReadyTimeout: 8s}
never: [{service: sql, cel: "!objects('pods').exists(p, p.metadata.labels[?'spilo-role'].orValue('') == 'master')"}]
steps:
  - apply: fixtures/new.yaml
  - expect: pod/acid-new-0
  - {patch: pod/acid-new-0, with: {metadata: {labels: {spilo-role: replica}}}}
  - {expect: pg/acid-new, to: {status: {PostgresClusterStatus: Creating}}}
  - expect: pg/acid-new
    to: {status: {PostgresClusterStatus: CreateFailed, Message: "not ready after 8s: no pod is master"}}
    within: 15s
  - {expect: events, to: {type: Warning, reason: Create}, count: 1}
  - {patch: pod/acid-new-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {expect: pg/acid-new, to: {status: {PostgresClusterStatus: Running, Message: null}}}
