description: A new image restarts the replica, waits for its role, and only then restarts the master.
tags: [cluster-lifecycle, P14]
include: [_pair.yaml]
x-renewed: &renewed {spec: {containers: [{image: "spilo:new"}]}}
steps:
  - {patch: pg/acid-db, with: {spec: {dockerImage: "spilo:new"}}}
  - {expect: pod/acid-db-1, to: *renewed}
  - {expect: pod/acid-db-0, cel: self.metadata.uid == oldPod.metadata.uid, for: 4s}
  - {expect: events, to: {reason: Update, message: Performing rolling update}, count: 1}
  - {patch: pod/acid-db-1, with: {metadata: {labels: {spilo-role: replica}}}}
  - {expect: pod/acid-db-0, to: *renewed}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Updating}}}
  - {patch: pod/acid-db-1, with: {metadata: {labels: {spilo-role: master}}}}
  - {patch: pod/acid-db-0, with: {metadata: {labels: {spilo-role: replica}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "3"}}}
  - {expect: events, to: {reason: Update, message: Rolling update done - pods have been recreated}, count: 1}
