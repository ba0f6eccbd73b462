description: A status that was meant for one manifest does not land on a later one of the same name.
tags: [cluster-lifecycle, PH16]
include: [_base.yaml]
x-pg: &pg {apiVersion: acid.zalan.do/v1, kind: postgresql, metadata: {name: acid-db}}
always: ["!objects('pg').exists(m, has(m.spec.teamId) && m.?status.?Message.orValue('').startsWith('spec.teamId'))"]
steps:
  - {hold: status, when: {verb: patch, resource: pg/status}}
  - apply: {<<: *pg, spec: {}}
  - delete: pg/acid-db
  - apply: {<<: *pg, spec: {teamId: other}}
  - release: status
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Invalid}}, cel: self.status.Message.startsWith('metadata.name')}
