description: Applying again updates, removes what the last manifest set, and keeps what others set.
steps:
  - apply: a.yaml
  - {patch: cm/a, with: {data: {theirs: kept}}}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {source: x}}, data: {n2: two}}
  - {expect: cm/a, to: {data: {n1: null, n2: two, theirs: kept}}}
---
description: A status in an apply is ignored by the cluster, which fails the step.
x-fails: ["the cluster ignored `status.phase`"]
crds: [crd.yaml]
steps:
  - apply: {apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, status: {phase: Ignored}}
  - expect: widget/w
---
description: So does a field that the server keeps to itself.
x-fails: ["the cluster ignored `metadata.generation`"]
given: [web.yaml]
steps: [{patch: deploy/web, with: {metadata: {generation: 7, labels: {new: x}}}}, {expect: deploy/web}]
---
description: So does the removal of what the server keeps.
x-fails: ["the cluster ignored `spec.finalizers`"]
steps:
  - apply: {apiVersion: v1, kind: Namespace, metadata: {name: n1}}
  - {patch: namespace/n1, with: {spec: {finalizers: []}}}
  - expect: namespace/n1
---
description: A write that asks for what is there, in any spelling, is no error.
given: [web.yaml, secret.yaml]
steps:
  - apply: [web.yaml, secret.yaml]
  - {patch: deploy/web, with: {spec: {replicas: 2, paused: false, revisionHistoryLimit: null}}}
  - {status: deploy/web, with: {replicas: 2}}
  - apply: {apiVersion: v1, kind: Namespace, metadata: {name: n1}, status: {phase: Active}}
  - apply: {apiVersion: v1, kind: Service, metadata: {name: s}, spec: {ports: [{port: 80}]}, status: {loadBalancer: {}}}
  - expect: deploy/web
---
description: Nor is applying again what the server has amended, or `data` that `stringData` overrides.
x-pod: &pod {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {terminationGracePeriodSeconds: -1, containers: [{name: c, image: i}]}}
given: [secret.yaml]
steps:
  - apply: [*pod, *pod]
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: token}, data: {password: eA==}, stringData: {password: correct-horse}}
  - {expect: pod/p, to: {spec: {terminationGracePeriodSeconds: 1}}}
---
description: An empty map in a patch clears nothing, which fails the step.
x-fails: ["the cluster ignored `metadata.labels`", "`null` removes"]
given: [web.yaml]
steps: [{patch: deploy/web, with: {metadata: {labels: {}}}}, {expect: deploy/web}]
---
description: A status step merges into the status.
crds: [crd.yaml]
steps:
  - apply: {apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}
  - {status: widget/w, with: {phase: Up, reason: Why}}
  - {status: widget/w, with: {reason: null}}
  - {expect: widget/w, to: {metadata: {generation: 1}, status: {phase: Up, reason: null}}}
---
description: A write that the cluster rejects fails.
x-fails: [the cluster refused this step (422)]
crds: [crd.yaml]
given: [{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}]
steps: [{patch: widget/w, with: {spec: {size: -1}}}, {expect: widget/w}]
---
description: A write to nothing fails, and names the nearest object.
x-fails: [configmap/b does not exist, "configmap/a, the nearest"]
given: [a.yaml]
steps: [{delete: cm/b}, {expect: cm/a}]
---
description: A selector picks what is written.
given: [a.yaml]
steps:
  - {patch: configmaps, selector: {source: x}, with: {metadata: {labels: {seen: "1"}}}}
  - {expect: configmaps, selector: seen=1, count: 1}
---
description: Deleting takes dependents along.
given: [a.yaml]
steps: [{expect: cm/a-copy}, {delete: cm/a}, {absent: configmaps}]
---
description: An orphaning delete leaves them.
given: [a.yaml]
steps:
  - {delete: cm/a, cascade: orphan}
  - {absent: cm/a}
  - {expect: cm/a-copy, to: {metadata: {ownerReferences: null}}, for: 1m}
---
description: A foreground delete waits for those that block it.
given:
  - literal.yaml
  - apiVersion: v1
    kind: Secret
    metadata:
      name: s
      finalizers: [a.io/b]
      ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: literal, blockOwnerDeletion: true}]
steps:
  - {delete: cm/literal, cascade: foreground}
  - {expect: cm/literal, to: {metadata: {finalizers: [foregroundDeletion]}}, for: 1m}
  - {patch: secret/s, with: {metadata: {finalizers: null}}}
  - {absent: cm/literal}
---
description: Expressions in steps are evaluated, escaped ones and files are not.
given: [a.yaml]
steps:
  - {remember: cm/a, as: a}
  - apply: literal.yaml
  - patch: cm/${a.metadata.name}
    with: {data: {n1: "${a.data.n1}-${1 + 1}", raw: "$${HOME}"}}
  - {expect: cm/a, to: {data: {n1: one-2}}, cel: "self.data.raw == '$' + '{HOME}'"}
  - {expect: cm/literal, to: {data: {text: "$${HOME}"}}}
  - {expect: configmaps, count: "${1 + 2}"}
---
description: An expression that cannot be evaluated fails.
x-fails: [cannot be evaluated]
given: [a.yaml]
steps: [{remember: cm/a, as: a}, {expect: "cm/${a.data.missing}"}]
---
description: Remembering nothing fails.
x-fails: [configmap/a does not exist]
steps: [{remember: cm/a, as: a}, {absent: cm/a}]
