description: A new manifest gets its finalizer and its children in order, and its roles and databases once it is ready.
tags: [cluster-lifecycle, P1]
include: [_base.yaml]
never:
  - {verb: create, resource: services, cel: "!objects('ep').exists(e, e.metadata.name == 'acid-db')"}
  - {verb: create, resource: secrets, cel: "!objects('svc').exists(s, s.metadata.name == 'acid-db-repl')"}
  - {verb: create, resource: pdb, cel: "size(objects('secrets')) < 3"}
  - {verb: create, resource: sts, cel: "size(objects('pdb')) == 0 || !has(objects('pg')[0].status.PostgresVersion)"}
  - {service: sql, cel: "size(objects('pods').filter(p, 'spilo-role' in p.metadata.labels)) < 2"}
steps:
  - apply:
      apiVersion: acid.zalan.do/v1
      kind: postgresql
      metadata: {name: acid-db}
      spec:
        teamId: ACID
        numberOfInstances: 2
        postgresql: {version: "14", parameters: {shared_buffers: 32MB}}
        patroni: {ttl: 30, pg_hba: [hostssl all all 0.0.0.0/0 md5], initdb: {data-checksums: "true"}}
        volume: {size: 1Gi}
        users: {shop_owner: [createdb]}
        databases: {shop: shop_owner}
  - expect: pod/acid-db-1
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Creating}}}
  - {patch: pod/acid-db-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {patch: pod/acid-db-1, with: {metadata: {labels: {spilo-role: replica}}}}
  - expect: pg/acid-db
    to: {status: {PostgresClusterStatus: Running, RunningGeneration: "1", PostgresVersion: "14", Message: null}}
  - expect: secret/shop-owner.acid-db.credentials.postgresql.acid.zalan.do
    cel: string(base64.decode(self.data.password)).matches('^[A-Za-z0-9]{64}$')
  - expect: sql
    to: {servers: {acid-db: {roles: {shop_owner: {flags: [createdb, login], password: secret}}, databases: {shop: shop_owner}}}}
  - expect: pg/acid-db
    cel: self.metadata.finalizers == ['postgres-operator.acid.zalan.do']
  - {expect: events, to: {type: Normal, reason: Create}, count: 1}
  - {expect: events, to: {type: Normal}, cel: "self.reason in ['Endpoints', 'Services', 'Secrets', 'StatefulSet']", count: 4}
