description: With database access off, users get their Secrets and the cluster runs without a connection.
tags: [cluster-lifecycle, P32]
include: [_kubernetes.yaml]
settings: {postgresDatabaseAccess: false}
never: [{service: sql}]
steps:
  - apply:
      apiVersion: acid.zalan.do/v1
      kind: postgresql
      metadata: {name: acid-db}
      spec: {teamId: acid, numberOfInstances: 1, postgresql: {version: "14"}, volume: {size: 1Gi}, users: {app: []}, databases: {shop: app}}
  - expect: pod/acid-db-0
  - {patch: pod/acid-db-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running}}}
  - expect: secret/app.acid-db.credentials.postgresql.acid.zalan.do
