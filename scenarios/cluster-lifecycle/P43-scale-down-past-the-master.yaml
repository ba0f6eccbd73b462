description: A master that a scale-down would remove hands over first.
tags: [cluster-lifecycle, P43]
include: [_patroni.yaml]
steps:
  - patch: pod/acid-db-0
    with: {metadata: {labels: {spilo-role: replica}, annotations: {status: '{"state":"running","replication_state":"streaming","timeline":1,"xlog_location":900000000}'}}}
  - patch: pod/acid-db-1
    with: {metadata: {labels: {spilo-role: master}, annotations: {status: '{"state":"running","timeline":1,"xlog_location":900000000}'}}}
  - {patch: pg/acid-db, with: {spec: {numberOfInstances: 1}}}
  - {expect: endpoints/acid-db-failover, to: {metadata: {annotations: {leader: acid-db-1, member: acid-db-0}}}, within: 40s}
  - {expect: sts/acid-db, to: {spec: {replicas: 2}}, for: 4s}
  # Patroni switches over.
  - {patch: pod/acid-db-1, with: {metadata: {labels: {spilo-role: null}}}}
  - {patch: pod/acid-db-0, with: {metadata: {labels: {spilo-role: master}}}}
  - absent: pod/acid-db-1
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "3", Message: null, WaitingForPatroniSince: null}}}
