description: When a running cluster's manifest turns invalid, not even the valid part of the edit is applied.
tags: [cluster-lifecycle, P12, PH8, bad-input]
include: [_running.yaml]
never: [{verb: write, cel: "!(request.resource in ['events', 'postgresqls'])"}]
steps:
  - {patch: pg/acid-db, with: {spec: {numberOfInstances: 0, dockerImage: "spilo:new", volume: {size: plenty}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Invalid, RunningGeneration: "1"}}}
  - delete: service/acid-db-repl
  - {expect: pod/acid-db-0, cel: self.metadata.uid == oldPod.metadata.uid, for: 2s}
