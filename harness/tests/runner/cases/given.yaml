description: Given objects have their status, and a kind has every spelling.
crds: [crd.yaml]
given: [{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, status: {phase: Old}}]
steps:
  - {expect: Widget/w, to: {status: {phase: Old}}}
  - {expect: wd/w}
  - {expect: default/widgets.example.com/w}
---
description: An owner is resolved by kind and name, even when it comes later.
given:
  - {apiVersion: v1, kind: Secret, metadata: {name: s, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: a}]}}
  - a.yaml
steps:
  - {remember: cm/a, as: owner}
  - {expect: secret/s, cel: "self.metadata.ownerReferences[0].uid == owner.metadata.uid", for: 1m}
---
description: An owner that does not exist is refused.
x-refused: ["its owner ConfigMap `gone` does not exist"]
given: [{apiVersion: v1, kind: Secret, metadata: {name: s, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: gone}]}}]
steps: [{expect: secret/s}]
---
description: An object that the cluster rejects is refused.
x-refused: [(422), spec.size]
crds: [crd.yaml]
given: [{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: -1}}]
steps: [{expect: widget/w}]
---
description: An object can be given in the middle of its deletion.
given: [{apiVersion: v1, kind: Secret, metadata: {name: s, finalizers: [a.io/b], deletionTimestamp: "2020-01-01T00:00:00Z"}}]
steps: [{expect: secret/s, cel: has(self.metadata.deletionTimestamp)}]
---
description: The namespace is made, and is the operator's and that of objects that name none.
namespace: shop
given: [a.yaml, {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: other}}]
steps:
  - expect: shop/cm/a-copy
  - expect: other/secret/s
  - absent: default/cm/a
  - absent: secret/s
---
description: An include brings its objects, settings and opening steps.
include: [_shared.yaml]
steps: [{expect: cm/a-copy, to: {data: {n1: opened, stamp: shared}}}]
---
description: An include brings its invariants.
x-fails: ["_shared.yaml:4"]
include: [_shared.yaml]
steps: [{apply: literal.yaml}]
---
description: Further clusters are apart.
clusters: [far]
steps:
  - {apply: a.yaml, in: far}
  - {expect: cm/a, in: far, cel: "kubeconfig('far').contains('far')"}
  - {absent: cm/a, for: 10s}
  - {absent: cm/a-copy, in: far}
  - {remember: namespace/kube-system, as: own}
  - {expect: namespace/kube-system, in: far, cel: self.metadata.uid != own.metadata.uid}
---
description: What is in one cluster is not in another.
x-fails: [configmap/a does not exist]
clusters: [far]
given: [a.yaml]
steps: [{expect: cm/a, in: far}]
