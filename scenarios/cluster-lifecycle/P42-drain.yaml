description: The master leaves a cordoned node by a switchover, once a replica runs on another.
tags: [cluster-lifecycle, P42]
include: [_patroni.yaml]
given: [{apiVersion: v1, kind: Node, metadata: {name: first}, status: &ready {conditions: [{type: Ready, status: "True"}]}}]
never: [{verb: delete}, {verb: write, resource: pdb}]
steps:
  - {patch: node/first, with: {spec: {unschedulable: true}}}
  - {absent: endpoints/acid-db-failover, for: 2s}
  - apply: {apiVersion: v1, kind: Node, metadata: {name: second}, status: *ready}
  - {description: The drain evicts the replica., delete: pod/acid-db-1}
  - {expect: pod/acid-db-1, to: {spec: {nodeName: second}}}
  - patch: pod/acid-db-1
    with: {metadata: {labels: {spilo-role: replica}, annotations: {status: '{"state":"running","replication_state":"streaming","timeline":1,"xlog_location":900000000}'}}}
  - {expect: endpoints/acid-db-failover, to: {metadata: {annotations: {leader: acid-db-0, member: acid-db-1}}}, within: 40s}
  # Patroni switches over.
  - {patch: pod/acid-db-0, with: {metadata: {labels: {spilo-role: null}}}}
  - {patch: pod/acid-db-1, with: {metadata: {labels: {spilo-role: master}}}}
  - {patch: pod/acid-db-0, with: {metadata: {labels: {spilo-role: replica}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2", Message: null, WaitingForPatroniSince: null}}}
