description: Synchronous mode is set in Patroni's store with no restart, restored if it is edited there, and removed with its field.
tags: [cluster-lifecycle, P39]
include: [_patroni.yaml]
never: [{verb: delete}]
x-on: &on {metadata: {annotations: {config: '{"postgresql":{"parameters":{"max_connections":100},"use_slots":true},"synchronous_mode":true,"ttl":30}'}}}
steps:
  - {patch: pg/acid-db, with: {spec: {patroni: {synchronous_mode: true}}}}
  - {expect: endpoints/acid-db-config, to: *on}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "3", Message: null, WaitingForPatroniSince: null}}}
  - {patch: endpoints/acid-db-config, with: {metadata: {annotations: {config: '{"synchronous_mode":false,"ttl":50}'}}}}
  - {expect: endpoints/acid-db-config, to: {metadata: {annotations: {config: '{"synchronous_mode":true,"ttl":50}'}}}}
  - {patch: pg/acid-db, with: {spec: {patroni: null}}}
  - {expect: endpoints/acid-db-config, to: {metadata: {annotations: {config: '{"ttl":50}'}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "4", Message: null, WaitingForPatroniSince: null}}}
