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
