description: What Patroni takes from its store alone is in a new pod's bootstrap section, and the rest in its own configuration.
tags: [cluster-lifecycle, P39]
include: [_base.yaml]
steps:
  - apply:
      apiVersion: acid.zalan.do/v1
      kind: postgresql
      metadata: {name: acid-db}
      spec:
        teamId: acid
        numberOfInstances: 1
        postgresql: {version: "14", parameters: {wal_level: logical, work_mem: 8MB}}
        patroni: {synchronous_mode: true}
        volume: {size: 1Gi}
  - expect: pod/acid-db-0
    cel:
      - self.spec.containers[0].env.exists(e, e.?value.orValue('').contains('"dcs":{"postgresql":{"parameters":{"wal_level":"logical"}},"synchronous_mode":true}'))
      - self.spec.containers[0].env.exists(e, e.?value.orValue('').endsWith('"postgresql":{"parameters":{"work_mem":"8MB"}}}'))
  - {patch: pod/acid-db-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "1", Message: null, WaitingForPatroniSince: null}}}
