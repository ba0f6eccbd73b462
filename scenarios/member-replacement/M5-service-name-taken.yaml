description: A Service that someone else controls is left alone, the rest is built, and the name is taken once it is free.
tags: [member-replacement, M5]
include: [_base.yaml]
given:
  - fixtures/stranger.yaml
  - apiVersion: v1
    kind: Service
    metadata:
      name: small-client
      ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: stranger, controller: true}]
    spec: {ports: [{port: 80}]}
steps:
  - apply: fixtures/one-member.yaml
  - expect: scyllacluster/small
    to: {status: {racks: {a: {readyMembers: 1}}}}
  - expect: service/small-dc-a-0
  - {expect: events, to: {type: Warning, reason: UpdateServiceFailed, involvedObject: {name: small-client}}, count: 1}
  - delete: service/small-client
  - expect: service/small-client
    to: {metadata: {ownerReferences: [{kind: ScyllaCluster}]}}
