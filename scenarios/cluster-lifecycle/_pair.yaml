# The running cluster with a replica beside its master, pod 0.
include: [_running.yaml]
steps:
  - {patch: pg/acid-db, with: {spec: {numberOfInstances: 2}}}
  - expect: pod/acid-db-1
  - {patch: pod/acid-db-1, with: {metadata: {labels: {spilo-role: replica}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2"}}}
