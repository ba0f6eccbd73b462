description: A StatefulSet that someone else controls is left alone and reported, and the Services are still made.
tags: [member-replacement, M5]
include: [_base.yaml]
given:
  - fixtures/stranger.yaml
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: small-dc-a
      ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: stranger, controller: true}]
    spec:
      replicas: 0
      selector: {matchLabels: {app: other}}
      template: {metadata: {labels: {app: other}}, spec: {containers: [{name: other, image: "other:1"}]}}
steps:
  - apply: fixtures/one-member.yaml
  - {expect: events, to: {type: Warning, reason: UpdateStatefulSetFailed}, count: 1}
  - expect: service/small-dc-a-0
  - expect: statefulset/small-dc-a
    to: {metadata: {generation: 1}, spec: {replicas: 0}}
