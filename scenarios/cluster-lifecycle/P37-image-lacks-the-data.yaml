description: An image that could not open a running cluster's data is invalid, and no pod gets it.
tags: [cluster-lifecycle, P37, bad-input]
include: [_running.yaml]
never: [{verb: delete}, {verb: write, resource: sts}]
steps:
  - {patch: pg/acid-db, with: {spec: {dockerImage: "registry.opensource.zalan.do/acid/spilo-13:2.1-p1"}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Invalid}}, cel: self.status.Message.contains('has no Postgres 14')}
