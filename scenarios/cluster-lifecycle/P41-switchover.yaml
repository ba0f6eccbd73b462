description: A roll switches over to the new replica once that has caught up, and only then replaces the former master.
tags: [cluster-lifecycle, P41, P14]
include: [_patroni.yaml]
never:
  - {verb: write, name: acid-db-failover, cel: "objects('pods').exists(p, p.metadata.annotations.?status.orValue('').contains(':1000}'))"}
steps:
  - {patch: pg/acid-db, with: {spec: {dockerImage: "spilo:new"}}}
  - {expect: pod/acid-db-1, to: &renewed {spec: {containers: [{image: "spilo:new"}]}}}
  - patch: pod/acid-db-1
    with: {metadata: {labels: {spilo-role: replica}, annotations: {status: '{"state":"running","replication_state":"streaming","timeline":1,"xlog_location":1000}'}}}
  - {absent: endpoints/acid-db-failover, for: 4s}
  - patch: pod/acid-db-1
    with: {metadata: {labels: {spilo-role: replica}, annotations: {status: '{"state":"running","replication_state":"streaming","timeline":1,"xlog_location":900000000}'}}}
  - {expect: endpoints/acid-db-failover, to: {metadata: {annotations: {leader: acid-db-0, member: acid-db-1}}}, within: 40s}
  - {expect: events, to: {reason: Switchover, message: Switching over from acid-db-0 to acid-db-1}, count: 1}
  - {expect: pod/acid-db-0, cel: self.metadata.uid == oldPod.metadata.uid, for: 4s}
  # Patroni switches over.
  - {patch: pod/acid-db-0, with: {metadata: {labels: {spilo-role: null}}}}
  - {patch: pod/acid-db-1, with: {metadata: {labels: {spilo-role: master}}}}
  - {expect: pod/acid-db-0, to: *renewed, within: 40s}
  - {patch: pod/acid-db-0, with: {metadata: {labels: {spilo-role: replica}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "3", Message: null, WaitingForPatroniSince: null}}}
