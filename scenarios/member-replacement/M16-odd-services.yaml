description: Surplus Services that cannot be placed are refused, each with its cause, and the others are still pruned.
tags: [member-replacement, M16, MH1]
include: [_running.yaml]
x-service: &service {apiVersion: v1, kind: Service, spec: {ports: [{port: 9042}]}}
x-owner: &owner [{apiVersion: scylla.scylladb.com/v1, kind: ScyllaCluster, name: db, controller: true}]
x-left: &left {scylla/cluster: db, scylla/rack: a, scylla/decommissioned: "true"}
given:
  - {<<: *service, metadata: {name: db-dc-a-10, ownerReferences: *owner, labels: {scylla/decommissioned: "true"}}}
  - {<<: *service, metadata: {name: db-dc-a-11111111111, ownerReferences: *owner, labels: *left}}
  - {<<: *service, metadata: {name: db-dc-a-1x, ownerReferences: *owner, labels: *left}}
  - {<<: *service, metadata: {name: db-dc-0-0, ownerReferences: *owner, labels: {<<: *left, scylla/rack: "0"}}}
  - fixtures/left-claim.yaml
  - fixtures/left-service.yaml
never: [{verb: delete, cel: "!request.name.endsWith('db-dc-a-2')"}]
steps:
  - absent: service/db-dc-a-2
  - absent: pvc/data-db-dc-a-2
  - {expect: events, to: &refused {reason: PruneRefused}, cel: self.message.contains('scylla/rack'), count: 1}
  - {expect: events, to: *refused, cel: self.message.contains('too large'), count: 1}
  - {expect: events, to: *refused, cel: self.message.contains('does not end in an ordinal'), count: 1}
  - {expect: events, to: *refused, cel: self.message.contains('StatefulSet db-dc-0 '), count: 1}
