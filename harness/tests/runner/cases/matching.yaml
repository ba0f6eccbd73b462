description: Sound patterns match.
given: [web.yaml]
steps:
  - expect: pods
    to:
      metadata: {name: web-*, annotations: {}}
      spec:
        hostNetwork: false
        containers: [{args: [--from, --to, b], resources: {limits: {memory: 1024Mi, cpu: 0.5}, requests: {cpu: 500m}}}]
        volumes: [{emptyDir: {}}]
    count: 2
---
description: Arguments keep their order.
x-fails: ["spec.containers[0].args"]
given: [web.yaml]
steps: [{expect: pods, to: {spec: {containers: [{args: [--from, b, --to, a]}]}}}]
---
description: Two listed items need two items.
x-fails: ["spec.containers[]"]
given: [web.yaml]
steps: [{expect: pods, to: {spec: {containers: [{image: i}, {image: i}]}}}]
---
description: An empty map of labels asks for none.
x-fails: [metadata.labels]
given: [web.yaml]
steps: [{expect: deploy/web, to: {metadata: {labels: {}}}}]
---
description: A string that only looks like a quantity is compared as text.
x-fails: ["env[0].value"]
given: [web.yaml]
steps: [{expect: pods, to: {spec: {containers: [{env: [{name: SIZE, value: 1024Mi}]}]}}}]
---
description: A count of none sees an equal quantity.
x-fails: [is 2, not 0]
given: [web.yaml]
steps: [{expect: pods, to: {spec: {containers: [{resources: {limits: {memory: 1024Mi}}}]}}, count: 0}]
---
description: A CRD's quantity is an amount, and a field that it leaves open can be checked.
crds: [gadget-crd.yaml]
given: [{apiVersion: example.com/v1, kind: Gadget, metadata: {name: g}, spec: {memory: 2048Mi, port: 80, colours: 2}}]
steps:
  - {expect: gadget/g, to: {spec: {memory: 2Gi, port: 80, extra: null}}, cel: "has(self.spec.colours) && !has(dyn(self.spec).color)"}
---
description: A pattern selects by name and by namespace.
given: [web.yaml, {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: team-a}}]
steps:
  - {expect: pod/web-*, count: 2}
  - {expect: "*/secret/s", count: 1}
  - {absent: pod/db-*}
  - {remember: pod/web-*, as: pods}
  - {delete: team-*/secret/*}
  - {absent: secrets, namespace: "*"}
  - {expect: deploy/web, cel: size(pods) == self.spec.replicas}
---
description: What a pattern names is not absent.
x-fails: [exists]
given: [web.yaml]
steps: [{absent: pod/web-*}]
---
description: A rule's name and namespace are patterns.
x-fails: [create configmaps/a-copy]
given: [a.yaml]
never: [{verb: create, name: "*-copy", namespace: def*}]
---
description: A star in a list of verbs stands for all.
x-fails: [never may]
given: [a.yaml]
never: [{verb: ["*", deletecollection], resource: configmaps}]
---
description: A namespace that never existed fails its check.
x-fails: ["`defualt` never existed", "did you mean `default`?"]
steps: [{absent: defualt/cm/a}]
---
description: So it does in a rule.
x-fails: ["`defualt` never existed"]
never: [{verb: create, namespace: defualt}]
---
description: So it does in CEL.
x-fails: ["`defualt` never existed"]
always: ["objects('pods').all(p, p.metadata.namespace != 'defualt')"]
---
description: A namespace that comes later, or has gone, is fine.
steps:
  - absent: later/cm/a
  - apply: {apiVersion: v1, kind: Namespace, metadata: {name: later}}
  - delete: namespace/later
  - {absent: namespace/later, within: 1m}
  - absent: later/cm/a
  - absent: kube-system/cm/a
---
description: A delete rule covers a deletecollection.
x-fails: [deletecollection secrets]
given: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {source: x}}, data: {sweep: old}}]
never: [{verb: delete, resource: secrets}]
---
description: One that names an object covers a deletecollection that removes it.
x-fails: [deletecollection secrets]
given:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {source: x}}, data: {sweep: old}}
  - {apiVersion: v1, kind: Secret, metadata: {name: s, labels: {old: x}}}
never: [{verb: delete, resource: secrets, name: s, cel: "has(old.metadata.labels.old)"}]
---
description: It does not cover one that spares the object.
given:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {source: x}}, data: {sweep: old}}
  - {apiVersion: v1, kind: Secret, metadata: {name: s, labels: {old: x}}}
  - {apiVersion: v1, kind: Secret, metadata: {name: kept}}
never:
  - {verb: delete, resource: secrets, name: kept}
  - {verb: write, resource: secrets, cel: "!has(old.metadata.labels)"}
steps: [{absent: secret/s}, {expect: requests, when: {verb: delete, resource: secrets, name: s}, count: 1}]
---
description: An invariant sees a change to the one field that it reads, among others.
x-fails: [this invariant does not hold]
given: [literal.yaml]
always: ["objects('configmaps').all(c, c.?data.?state.orValue('') != 'bad')"]
steps:
  - {patch: cm/literal, with: {data: {other: a}}}
  - {patch: cm/literal, with: {data: {state: bad}}}
---
description: An invariant sees a name being remembered anew.
x-fails: [this invariant does not hold]
given: [literal.yaml]
always: ["!has(seen.data.other)"]
steps:
  - {remember: cm/literal, as: seen}
  - {patch: cm/literal, with: {data: {other: a}}}
  - {remember: cm/literal, as: seen}
---
description: CEL that is whole only when its step runs is judged then.
x-fails: ["unknown field `readyReplica`"]
given: [web.yaml]
steps: [{expect: deploy/web, cel: "!has(self.status.readyReplica) || self.spec.replicas == ${1 + 2}"}]
---
description: A CRD that a step extends has its new fields.
given: [crd.yaml, {apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: {size: 1}}]
steps:
  - patch: crd/widgets.example.com
    with:
      spec:
        versions:
          - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  - {expect: widget/w, cel: "!has(self.spec.weight)"}
---
description: A mock's path is a pattern.
given: [{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {source: x}}, data: {get: "http://shop.mock.test/items/7"}}]
mocks: {shop: [{when: {path: /items/*}, reply: {body: found}}]}
steps:
  - {expect: cm/a-copy, to: {data: {get: found}}}
  - {expect: requests, when: {service: shop, path: /items/*}}
