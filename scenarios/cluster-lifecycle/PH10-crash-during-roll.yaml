description: A roll that a crash interrupts is resumed, and restarts no pod twice.
tags: [cluster-lifecycle, PH10]
include: [_pair.yaml]
never: [{verb: delete, resource: pods, cel: "old != null && old.spec.containers[0].image == 'spilo:new'"}]
steps:
  - {fault: crash, when: {verb: delete, resource: pods}}
  - {patch: pg/acid-db, with: {spec: {dockerImage: "spilo:new"}}}
  - {expect: pod/acid-db-1, to: &renewed {spec: {containers: [{image: "spilo:new"}]}}}
  - {patch: pod/acid-db-1, with: {metadata: {labels: {spilo-role: replica}}}}
  - {expect: pod/acid-db-0, to: *renewed}
  - {patch: pod/acid-db-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "3"}}}
