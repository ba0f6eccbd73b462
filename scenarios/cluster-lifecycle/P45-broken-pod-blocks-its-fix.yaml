description: A bad image leaves the replica unable to start. Correcting the manifest must replace that pod, which cannot recover otherwise.
tags: [cluster-lifecycle, P45]
settings: {controllers: [cluster-lifecycle]}
given:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: postgres-pod}}
kubelet: manual
steps:
  - apply:
      apiVersion: acid.zalan.do/v1
      kind: postgresql
      metadata: {name: team-db}
      spec:
        teamId: team
        numberOfInstances: 2
        postgresql: {version: "14"}
        volume: {size: 1Gi}
        users: {app: []}
        databases: {shop: app}
        dockerImage: example.com/spilo:1
  - {pod: team-db-0, becomes: ready}
  - {pod: team-db-1, becomes: ready}
  - {patch: pod/team-db-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {patch: pod/team-db-1, with: {metadata: {labels: {spilo-role: replica}}}}
  - {expect: pg/team-db, to: {status: {PostgresClusterStatus: Running}}, within: 30s}
  - {patch: pg/team-db, with: {spec: {dockerImage: "example.com/spilo:typo"}}}
  - {expect: pod/team-db-1, to: {spec: {containers: [{image: "example.com/spilo:typo"}]}, status: {phase: Pending}}, within: 1m}
  - advance: 9m
  - {expect: pg/team-db, to: {status: {PostgresClusterStatus: UpdateFailed}}, within: 3m}
  - {patch: pg/team-db, with: {spec: {dockerImage: "example.com/spilo:1"}}}
  - {expect: pod/team-db-1, to: {spec: {containers: [{image: "example.com/spilo:1"}]}}, within: 1h}
  - {pod: team-db-1, becomes: ready}
  - {patch: pod/team-db-1, with: {metadata: {labels: {spilo-role: replica}}}}
  - {expect: pg/team-db, to: {status: {PostgresClusterStatus: Running}}, within: 30s}
