description: Nothing else goes while a pod lingers, and what Patroni writes in its last moments is still found.
tags: [cluster-lifecycle, PH17]
include: [_running.yaml]
steps:
  - {patch: pod/acid-db-0, with: {metadata: {finalizers: [example.com/keep]}}}
  - delete: pg/acid-db
  - {expect: pod/acid-db-0, cel: has(self.metadata.deletionTimestamp)}
  - {expect: endpoints/acid-db, for: 4s}
  - apply: {apiVersion: v1, kind: Endpoints, metadata: {name: acid-db-config, labels: {application: spilo, cluster-name: acid-db}}}
  - {hold: last, when: {verb: delete, resource: endpoints}}
  - {patch: pod/acid-db-0, with: {metadata: {finalizers: null}}}
  - absent: service/acid-db-repl
  - apply: {apiVersion: v1, kind: Endpoints, metadata: {name: acid-db-failover, labels: {application: spilo, cluster-name: acid-db}}}
  - release: last
  - absent: pg/acid-db
  - absent: endpoints/acid-db-failover
