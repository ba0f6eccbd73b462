description: Fields that have no effect are kept, and named in one event.
tags: [cluster-lifecycle]
include: [_running.yaml]
steps:
  - {patch: pg/acid-db, with: {spec: &extra {preparedDatabases: {bar: {defaultUsers: true}}, volume: {iops: 1000}}}}
  - {expect: pg/acid-db, to: {spec: *extra, status: {PostgresClusterStatus: Running, RunningGeneration: "2"}}}
  - {expect: events, to: {reason: IgnoredFields, message: "no effect: spec.preparedDatabases, spec.volume.iops"}, count: 1}
