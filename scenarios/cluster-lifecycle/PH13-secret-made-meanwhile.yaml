description: A Secret that appears just before ours is read and adopted, and its password is the one that is set.
tags: [cluster-lifecycle, PH13, PH2]
include: [_running.yaml]
steps:
  - {hold: create, when: {verb: create, resource: secrets}}
  - {patch: pg/acid-db, with: {spec: {users: {clerk: []}}}}
  - apply:
      apiVersion: v1
      kind: Secret
      metadata: {name: clerk.acid-db.credentials.postgresql.acid.zalan.do, labels: {application: spilo, cluster-name: acid-db}}
      stringData: {username: clerk, password: pw-of-clerk}
  - release: create
  - {expect: sql, to: {servers: {acid-db: {roles: {clerk: {password: secret}}}}}}
  - {expect: secret/clerk.acid-db.credentials.postgresql.acid.zalan.do, cel: string(base64.decode(self.data.password)) == 'pw-of-clerk'}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2"}}}
