description: Settings that version 0.1.0 never got to Patroni are put in its store, and no pod is replaced for them.
tags: [cluster-lifecycle, P47, P39]
include: [_running.yaml]
never: [{verb: delete}]
x-hash: &hash {metadata: {annotations: {understudy.dev/template-hash: 2c2063caabe62a9a}}}
steps:
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running}}}
  - stop: operator
  - {patch: pg/acid-db, with: {spec: {postgresql: {parameters: {max_connections: "200"}}, patroni: {ttl: 40, synchronous_mode: true}}}}
  - {status: pg/acid-db, with: {RunningGeneration: "2", DefaultImage: null}}
  - {patch: sts/acid-db, with: {spec: {template: *hash}}}
  - {patch: pod/acid-db-0, with: *hash}
  - apply: {apiVersion: v1, kind: Endpoints, metadata: {name: acid-db-config, labels: {application: spilo, cluster-name: acid-db}, annotations: {config: '{"ttl":30}'}}}
  - start: operator
  - expect: endpoints/acid-db-config
    to: {metadata: {annotations: {config: '{"postgresql":{"parameters":{"max_connections":"200"}},"synchronous_mode":true,"ttl":40}'}}}
  - {expect: sts/acid-db, to: {spec: {template: *hash}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, DefaultImage: "registry.opensource.zalan.do/acid/spilo-14:2.1-p6"}}, for: 2s}
