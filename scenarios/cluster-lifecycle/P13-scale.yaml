description: Scaling up and down restarts nothing and keeps the surplus claim.
tags: [cluster-lifecycle, P13]
include: [_running.yaml]
never: [{verb: delete}]
steps:
  - {patch: pg/acid-db, with: {spec: {numberOfInstances: 2}}}
  - expect: pod/acid-db-1
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Updating}}}
  - {patch: pod/acid-db-1, with: {metadata: {labels: {spilo-role: replica}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2"}}}
  - {patch: pg/acid-db, with: {spec: {numberOfInstances: 1}}}
  - absent: pod/acid-db-1
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "3"}}}
  - {expect: pvc/pgdata-acid-db-1, to: {metadata: {deletionTimestamp: null}}}
