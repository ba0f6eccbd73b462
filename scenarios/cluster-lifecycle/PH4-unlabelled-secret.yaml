description: A Secret that merely has the right name is not adopted, not used, and not deleted with the cluster.
tags: [cluster-lifecycle, PH4]
include: [_running.yaml]
given:
  - {apiVersion: v1, kind: Secret, metadata: {name: &name clerk.acid-db.credentials.postgresql.acid.zalan.do}, stringData: {password: not-ours}}
never: [{verb: write, name: *name}, {service: sql, verb: write}]
steps:
  - {patch: pg/acid-db, with: {spec: {users: {clerk: []}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: UpdateFailed}}, cel: self.status.Message.contains('does not belong')}
  - delete: pg/acid-db
  - {absent: pg/acid-db, within: 30s}
  - {expect: secrets, count: 1}
