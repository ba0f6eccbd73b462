description: While two pods claim to be master, no SQL is run and no pod is restarted.
tags: [cluster-lifecycle, P3]
include: [_pair.yaml]
x-split: &split size(objects('pods').filter(p, p.metadata.labels[?'spilo-role'].orValue('') == 'master')) > 1
never: [{service: sql, verb: write, cel: *split}, {verb: delete, cel: *split}]
steps:
  - {patch: pod/acid-db-1, with: {metadata: {labels: {spilo-role: master}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: SyncFailed}}, cel: "self.status.Message.contains('acid-db-0, acid-db-1')"}
  - {patch: pg/acid-db, with: {spec: {dockerImage: "spilo:new", databases: {more: app}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: UpdateFailed}}, for: 2s}
  - {patch: pg/acid-db, with: {spec: {dockerImage: null}}}
  - {expect: sts/acid-db, cel: "self.spec.template.spec.containers[0].image != 'spilo:new'"}
  - {patch: pod/acid-db-1, with: {metadata: {labels: {spilo-role: replica}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "4"}}}
