description: A reaction acts on what is given and on what comes later, and on nothing else.
crds: [crd.yaml]
given:
  - {apiVersion: example.com/v1, kind: Widget, metadata: {name: a, labels: {ours: "1"}}, spec: {size: 1}}
  - {apiVersion: example.com/v1, kind: Widget, metadata: {name: unlabelled}, spec: {size: 1}}
  - {apiVersion: example.com/v1, kind: Widget, metadata: {name: unsized, labels: {ours: "1"}}}
  - {apiVersion: example.com/v1, kind: Widget, metadata: {name: far, namespace: far, labels: {ours: "1"}}, spec: {size: 1}}
reactions:
  - to: widgets
    selector: ours
    cel: self.spec.size > 0
    patch: {metadata: {labels: {seen: "1"}}}
    status: {phase: Up, reason: "${self.metadata.name}"}
steps:
  - {expect: widget/a, to: {metadata: {labels: {seen: "1"}}, status: {phase: Up, reason: a}}, within: 0s}
  - {expect: "*/widgets", to: {status: {phase: Up}}, count: 1, for: 1m}
  - {patch: widget/unsized, with: {spec: {size: 2}}}
  - {expect: widget/unsized, to: {status: {reason: unsized}}, within: 0s}
---
description: It acts once for each time that an object comes to match, and again for a new object of that name.
given: [a.yaml]
reactions:
  - to: cm/a-copy
    cel: self.data.n1 != 'off'
    patch: {metadata: {labels: {acts: "x${self.metadata.labels[?'acts'].orValue('')}"}}}
steps:
  - {patch: cm/a, with: {data: {n1: two}}}
  - {expect: cm/a-copy, to: {metadata: {labels: {acts: x}}, data: {n1: two}}, for: 1m}
  - {patch: cm/a, with: {data: {n1: "off"}}}
  - {patch: cm/a, with: {data: {n1: three}}}
  - {expect: cm/a-copy, to: {metadata: {labels: {acts: xx}}}, for: 1m}
  - delete: cm/a-copy
  - {expect: cm/a-copy, to: {metadata: {labels: {acts: x}}}}
---
description: With `after` it waits, also while the operator is stopped, and forgets an object that stops matching.
given: [a.yaml]
reactions: {to: configmaps, selector: slow, after: 1m, patch: {data: {done: "1"}}}
steps:
  - stop: operator
  - {patch: cm/a, with: {metadata: {labels: {slow: "1"}}}}
  - advance: 30s
  - {patch: cm/a, with: {metadata: {labels: {slow: null}}}}
  - {patch: cm/a, with: {metadata: {labels: {slow: "1"}}}}
  - {expect: cm/a, to: {data: {done: null}}, for: 59s}
  - {expect: cm/a, to: {data: {done: "1"}}, within: 1s}
---
description: Its CEL can depend on other objects and on stand-ins.
given: [a.yaml]
reactions:
  - {to: cm/a, cel: "size(objects('secrets')) > 0", patch: {data: {secret: seen}}}
  - {to: cm/a, cel: "'go' in service('tally').words", patch: {data: {word: seen}}}
steps:
  - {expect: cm/a, to: {data: {secret: null, word: null}}}
  - apply: secret.yaml
  - {set: tally, with: {words: {go: true}}}
  - {expect: cm/a-copy, to: {data: {secret: seen, word: seen}}, within: 0s}
---
description: It can play the owner of a finalizer, in another cluster too.
clusters: [far]
given: {in: far, given: [{apiVersion: v1, kind: Secret, metadata: {name: s, finalizers: [a.io/b]}}]}
reactions: {to: secrets, in: far, cel: has(self.metadata.deletionTimestamp), after: 5s, patch: {metadata: {finalizers: null}}}
steps:
  - {delete: secret/s, in: far}
  - {expect: secret/s, in: far, for: 4s}
  - {absent: secret/s, in: far}
---
description: One that never acts is noted.
x-notes: ["the reaction at case.yaml:3 never acted"]
reactions: {to: secrets, patch: {metadata: {labels: {a: b}}}}
steps: [{absent: secrets}]
---
description: A write that the cluster refuses fails.
x-fails: ["refused this reaction's write to widget/w (422)"]
crds: [crd.yaml]
reactions: {to: widgets, patch: {spec: {size: -1}}}
steps: [{apply: {apiVersion: example.com/v1, kind: Widget, metadata: {name: w}}}, {expect: widget/w}]
---
description: CEL that breaks for another reason than a missing field fails.
x-fails: [cannot be evaluated]
given: [a.yaml]
reactions: {to: cm/a, cel: int(self.data.n1) > 0, patch: {data: {a: b}}}
steps: [{expect: cm/a}]
---
description: Reactions that undo each other do not hang the run.
x-fails: [this reaction never comes to rest]
given: [literal.yaml]
reactions:
  - {to: configmaps, selector: "!a", patch: {metadata: {labels: {a: b}}}}
  - {to: configmaps, selector: a, patch: {metadata: {labels: {a: null}}}}
steps: [{expect: configmaps}]
