description: A mismatch shows the step, the object, and expected against actual.
x-fails: [configmap/a-copy does not match, data.n1, 'expected: "two"', 'actual:   "one"', create configmap/a-copy]
given: [a.yaml]
steps: [{expect: cm/a-copy, to: {data: {n1: two}}}]
---
description: False CEL shows the value that it found.
x-fails: ['actual:   "one"']
given: [a.yaml]
steps: [{expect: cm/a, cel: "has(self.data) && self.data.n1 == 'two'"}]
---
description: CEL that cannot be evaluated fails.
x-fails: [cannot be evaluated, has(...)]
given: [a.yaml]
steps: [{expect: cm/a, cel: self.data.missing == 'x'}]
---
description: Null means unset.
x-fails: ["expected: unset"]
given: [a.yaml]
steps: [{expect: cm/a, to: {data: {n1: null}}}]
---
description: A count is of those that match, and leaves out what a cluster makes unasked.
given: [a.yaml, literal.yaml]
steps:
  - {expect: configmaps, count: 3}
  - {expect: configmaps, to: {data: {n1: one}}, count: 2}
  - {expect: serviceaccounts, count: 0}
---
description: A wrong count fails.
x-fails: ["the number of configmaps is 2, not 1", configmap/a-copy]
given: [a.yaml]
steps: [{expect: configmaps, count: 1}]
---
description: Without a count, all must match.
x-fails: [configmap/literal does not match]
given: [a.yaml, literal.yaml]
steps: [{expect: configmaps, to: {data: {n1: one}}}]
---
description: Without a count, there must be one.
x-fails: [there are no configmaps with source=other]
given: [a.yaml]
steps: [{expect: configmaps, selector: source=other}]
---
description: What exists is not absent.
x-fails: [configmap/a exists after 10s]
given: [a.yaml]
steps: [{absent: cm/a}]
---
description: Time passes for `within`, `for` and `advance`, and costs no waiting.
given: [a.yaml]
steps:
  - {patch: cm/a, with: {data: {tick: ""}}}
  - {expect: cm/a-copy, cel: "self.data.tick.startsWith('2026-01-01T00:02')", within: 3m, for: 50s}
  - {patch: cm/a, with: {data: {tick: null}}}
  - advance: 2d
  - {expect: cm/a, cel: "now() > timestamp('2026-01-03T00:00:00Z')", within: 0s}
---
description: What takes longer than `within` fails.
x-fails: [does not match after 10s]
given: [a.yaml]
steps:
  - {patch: cm/a, with: {data: {tick: ""}}}
  - {expect: cm/a-copy, cel: "self.data.tick.startsWith('2026-01-01T00:01')"}
---
description: What does not last fails.
x-fails: [into a `for` of 300s]
given: [a.yaml]
steps:
  - {patch: cm/a, with: {data: {tick: ""}}}
  - {expect: cm/a-copy, cel: "self.data.tick.startsWith('2026-01-01T00:00')", for: 5m}
---
description: Requests are counted since the last step that changed something.
given: [a.yaml]
steps:
  - {expect: requests, when: {verb: create, resource: configmaps, name: a-copy}, count: 1}
  - {patch: cm/a, with: {data: {n1: two}}}
  - {expect: requests, when: {verb: create}, count: 0}
  - {expect: requests, when: {verb: write, cel: "old.data.n1 == 'one' && request.body.data.n1 == 'two'"}, count: 1}
  - advance: 1h
  - {expect: requests, when: {verb: write}, count: 0}
---
description: A wrong count of requests fails, and lists them.
x-fails: ["sent 1 such requests, not 0", create configmaps/a-copy]
steps: [{apply: a.yaml}, {expect: requests, when: {verb: write}, count: 0}]
