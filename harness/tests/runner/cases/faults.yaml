description: A conflict, an error, a throttle and a timeout are not applied.
steps:
  - {fault: conflict, when: {verb: create}}
  - {fault: error, when: {verb: create}, times: 2}
  - {fault: throttle, when: {verb: create}}
  - {fault: timeout, when: {verb: create}}
  - apply: a.yaml
  - {absent: cm/a-copy, for: 24s}
  - expect: cm/a-copy
  - {expect: requests, when: {verb: create}, count: 6}
---
description: A failure shows the faults with their codes, and the operator's log.
x-fails: ["-> 409 (fault: conflict)", "-> 500 (fault: error)", "-> 429 (fault: throttle)", "no copy:"]
steps:
  - {fault: conflict, when: {verb: create}}
  - {fault: error, when: {verb: create}}
  - {fault: throttle, when: {verb: create}, times: 9}
  - apply: a.yaml
  - {expect: cm/a-copy, within: 20s}
---
description: A lost reply is applied.
steps:
  - {fault: lost-reply, when: {verb: create}}
  - apply: a.yaml
  - {expect: cm/a-copy, within: 0s}
  - {expect: requests, when: {verb: create}, count: 1, for: 1m}
---
description: A crash is applied, and the operator starts afresh.
steps:
  - {fault: crash, when: {verb: create}}
  - apply: a.yaml
  - {expect: requests, when: {verb: create}, count: 1, for: 1m}
  - {expect: requests, when: {verb: watch}, count: 2}
---
description: A crash before is not applied.
steps:
  - {fault: crash-before, when: {verb: create}}
  - apply: a.yaml
  - {expect: requests, when: {verb: create}, count: 2}
  - expect: cm/a-copy
---
description: A fault can skip the first requests.
given: [a.yaml]
steps:
  - {fault: error, when: {verb: update, skip: 1}}
  - {patch: cm/a, with: {data: {n1: two}}}
  - {patch: cm/a, with: {data: {n1: three}}}
  - {expect: cm/a-copy, to: {data: {n1: two}}, within: 0s, for: 4s}
---
description: A fault that never fires fails.
x-fails: [this fault never fired]
steps: [{fault: error, when: {verb: delete}}, {apply: a.yaml}, {expect: cm/a-copy}]
---
description: A held request is sent as it was, after the steps in between.
given: [a.yaml]
steps:
  - {hold: write, when: {verb: update}}
  - {patch: cm/a, with: {data: {n1: two}}}
  - {expect: cm/a-copy, to: {data: {n1: one}}, for: 1m}
  - {patch: cm/a-copy, with: {metadata: {labels: {between: "1"}}}}
  - release: write
  - {expect: cm/a-copy, to: {metadata: {labels: {between: "1"}}, data: {n1: two}}}
  - {expect: requests, when: {verb: update}, count: 2}
---
description: A hold that catches nothing fails.
x-fails: [this hold never fired]
steps: [{hold: write, when: {verb: update}}, {apply: a.yaml}, {release: write}, {expect: cm/a}]
---
description: A frozen watch stands still, and catches up.
steps:
  - freeze: configmaps
  - apply: a.yaml
  - {absent: cm/a-copy, for: 1h}
  - thaw: configmaps
  - {expect: cm/a-copy, within: 0s}
---
description: A fault from the start meets the work on the given objects, wherever its step stands.
given: [a.yaml]
steps:
  - {absent: cm/a-copy, for: 4s}
  - {fault: error, when: {verb: create}, fromStart: true}
  - expect: cm/a-copy
---
description: A concurrent write makes a guarded write conflict, and waits for a request whose object exists.
steps:
  - {fault: concurrent-write, when: {verb: write}}
  - apply: a.yaml
  - {patch: cm/a, with: {data: {n1: two}}}
  - {expect: logs, contains: has been modified, count: 1}
  - {expect: cm/a-copy, to: {data: {n1: two}, metadata: {annotations: null}}}
---
description: An object is made again from its manifest just before a request.
given: [a.yaml]
steps:
  - {remember: cm/a, as: first}
  - {fault: recreate, target: cm/a, when: {verb: update}}
  - {patch: cm/a, with: {data: {n1: two}}}
  - {expect: cm/a, to: {data: {n1: one}}, cel: self.metadata.uid != first.metadata.uid}
---
description: A `recreate` of nothing never fires.
x-fails: [this fault never fired, its object did not exist]
steps: [{fault: recreate, target: cm/b}, {apply: a.yaml}, {expect: cm/a-copy}]
---
description: All other work goes ahead of an overtaken request.
steps:
  - {fault: overtaken, when: {verb: get, name: a-copy}}
  - apply: [a.yaml, {apiVersion: v1, kind: ConfigMap, metadata: {name: b, labels: {source: x}}}]
  - {expect: requests, inOrder: [{verb: create, name: b-copy}, {verb: get, name: a-copy}, {verb: create, name: a-copy}]}
---
description: A slow cluster collects garbage only once the operator is at rest.
given:
  - a.yaml
  - {apiVersion: v1, kind: Secret, metadata: {name: s, labels: {old: "1"}}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: child, ownerReferences: [{kind: Secret, name: s}]}}
steps:
  - {fault: slow-cluster, when: {verb: deletecollection}}
  - {patch: cm/a, with: {data: {sweep: old}}}
  - {absent: cm/child, within: 0s}
  - {expect: requests, when: {verb: update}}
never: [{verb: update, cel: "!objects('cm').exists(c, c.metadata.name == 'child')"}]
---
description: A delayed event comes a second late, or before the next step that changes something.
steps:
  - {fault: delay, when: {resource: cm, name: a}}
  - {fault: delay, when: {resource: cm, name: a, skip: 1}}
  - apply: a.yaml
  - {absent: cm/a-copy, for: 900ms}
  - {expect: cm/a-copy, within: 200ms}
  - {patch: cm/a, with: {data: {n1: two}}}
  - {expect: cm/a-copy, to: {data: {n1: one}}, within: 0s}
  - apply: secret.yaml
  - {expect: cm/a-copy, to: {data: {n1: two}}, within: 0s}
---
description: A cut loses an event, and only its own watch lists again.
steps:
  - {fault: cut, when: {resource: cm, cel: "request.query.labelSelector == 'source'"}}
  - apply: a.yaml
  - {absent: cm/a-copy, within: 0s}
  - expect: cm/a-copy
  - {expect: requests, when: {verb: list}, count: 1, for: 1m}
---
description: A merge hides the state between two events.
given: [a.yaml]
never: [{verb: update, body: {data: {n1: two}}}]
steps:
  - {fault: merge, when: {resource: cm, name: a}}
  - {patch: cm/a, with: {data: {n1: two}}}
  - {patch: cm/a, with: {data: {n1: three}}}
  - {expect: cm/a-copy, to: {data: {n1: three}}, within: 0s}
---
description: A rewind shows the operator an older state, and then the way back to the present.
given: [a.yaml]
steps:
  - {patch: cm/a, with: {data: {n1: two}}}
  - {patch: cm/a, with: {data: {n1: three}}}
  - {fault: rewind, when: {resource: cm, cel: "request.query.labelSelector == 'source'"}, back: 2}
  - expect: requests
    inOrder: [{verb: list}, {verb: update, body: {data: {n1: one}}}, {verb: update, body: {data: {n1: three}}}]
---
description: A rewind of a watch that has had no event never fires.
x-fails: [no event to go back from]
steps: [{fault: rewind, when: {resource: cm}}, {absent: cm/a}]
---
description: Nor does one of a kind that is not watched.
x-fails: [the operator has no such watch]
steps: [{fault: rewind, when: {resource: pods}, back: 0}, {absent: cm/a}]
---
description: Nor does a fault that no event meets.
x-fails: [no watch event of the operator matched]
steps: [{fault: cut, when: {resource: cm, name: b}}, {apply: a.yaml}, {expect: cm/a-copy}]
---
description: CEL that cannot be evaluated for an event fails.
x-fails: [cannot be evaluated]
steps: [{fault: cut, when: {resource: cm, cel: request.query.missing == ''}}, {apply: a.yaml}, {expect: cm/a}]
