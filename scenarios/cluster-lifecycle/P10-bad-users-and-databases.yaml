description: Bad users and databases are found before any write, and the message names the field.
tags: [cluster-lifecycle, P10, bad-input]
include: [_base.yaml]
x-pg: &pg {apiVersion: acid.zalan.do/v1, kind: postgresql}
x-spec: &spec {teamId: acid, numberOfInstances: 1, postgresql: {version: "14"}, volume: {size: 1Gi}}
x-invalid: &invalid {metadata: {finalizers: null}, status: {PostgresClusterStatus: Invalid}}
never: [{verb: create, cel: request.resource != 'events'}, {service: sql}]
steps:
  - apply:
      - {<<: *pg, metadata: {name: acid-user}, spec: {<<: *spec, users: {"Bob'": []}}}
      - {<<: *pg, metadata: {name: acid-flag}, spec: {<<: *spec, users: {app: [login, NOLOGIN]}}}
      - {<<: *pg, metadata: {name: acid-twins}, spec: {<<: *spec, users: {a-b: [], a_b: []}}}
      - {<<: *pg, metadata: {name: acid-database}, spec: {<<: *spec, databases: {my-shop: postgres}}}
  - {expect: pg/acid-user, to: *invalid, cel: self.status.Message.startsWith('spec.users.Bob')}
  - {expect: pg/acid-flag, to: *invalid, cel: self.status.Message.startsWith('spec.users.app')}
  - {expect: pg/acid-twins, to: *invalid, cel: self.status.Message.startsWith('spec.users.a_b')}
  - {expect: pg/acid-database, to: *invalid, cel: self.status.Message.startsWith('spec.databases.my-shop')}
