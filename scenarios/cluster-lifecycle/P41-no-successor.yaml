description: While no replica is the synchronous standby the master stays, and the status says why. A refused request is made again.
tags: [cluster-lifecycle, P41]
include: [_patroni.yaml]
settings: {postgresReadyTimeout: 8s}
given:
  - {apiVersion: v1, kind: Endpoints, metadata: {name: acid-db-sync, labels: {application: spilo, cluster-name: acid-db}, annotations: {leader: acid-db-0}}}
steps:
  - {patch: pg/acid-db, with: {spec: {dockerImage: "spilo:new"}}}
  - {expect: pod/acid-db-1, to: {spec: {containers: [{image: "spilo:new"}]}}}
  - patch: pod/acid-db-1
    with: {metadata: {labels: {spilo-role: replica}, annotations: {status: '{"state":"running","replication_state":"streaming","timeline":1,"xlog_location":900000000}'}}}
  - expect: pg/acid-db
    to:
      status:
        PostgresClusterStatus: UpdateFailed
        Message: "not ready after 8s: no replica can take over from acid-db-0, as acid-db-1 is not a synchronous standby"
    within: 15s
  - {patch: endpoints/acid-db-sync, with: {metadata: {annotations: {sync_standby: acid-db-1}}}}
  - {expect: endpoints/acid-db-failover, to: {metadata: {annotations: {leader: acid-db-0, member: acid-db-1}}}, within: 40s}
  - {patch: endpoints/acid-db-failover, with: {metadata: {annotations: {leader: null, member: null}}}}
  - {expect: endpoints/acid-db-failover, to: {metadata: {annotations: {leader: acid-db-0, member: acid-db-1}}}, within: 40s}
  - {expect: pg/acid-db, to: {status: {Message: "not ready after 8s: Patroni has not switched over from acid-db-0"}}}
