description: A count can be a range, with either end left out.
given: [web.yaml]
steps:
  - {expect: pods, count: {min: 1, max: 2}}
  - {expect: pods, count: {min: 2}}
  - {expect: secrets, count: {max: 1}}
  - {fault: error, when: {verb: create}, times: 2}
  - apply: a.yaml
  - {expect: requests, when: {verb: create}, count: {min: 3, max: "${2 + 2}"}, within: 11s, for: 1m}
---
description: Too many objects fail.
x-fails: ["the number of pods is 2, not at most 1"]
given: [web.yaml]
steps: [{expect: pods, count: {max: 1}}]
---
description: Too few objects fail.
x-fails: ["the number of pods is 2, not 3 to 4"]
given: [web.yaml]
steps: [{expect: pods, count: {min: 3, max: 4}}]
---
description: Too many requests fail during a `for`.
x-fails: ["sent 3 such requests, not at most 2"]
steps:
  - {fault: error, when: {verb: create}, times: 9}
  - apply: a.yaml
  - {expect: requests, when: {verb: create}, count: {max: 2}, for: 1m}
---
description: Requests follow an order, whatever comes between, and the step waits for the last.
steps:
  - {fault: error, when: {verb: create}}
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {source: x}}, data: {tally: word}}
  - expect: requests
    inOrder: [{service: tally}, {verb: create}, {service: tally}, {verb: create, name: a-copy}]
  - {expect: cm/a-copy, within: 0s}
  - {expect: requests, inOrder: [{verb: create, skip: 1}, {verb: get}]}
---
description: The wrong order fails, and shows the order that there was.
x-fails: ["sent `update configmaps/a-copy`, and no such request followed it", create configmaps/a-copy]
steps:
  - {fault: error, when: {verb: update}}
  - {fault: lost-reply, when: {verb: create}}
  - {hold: first, when: {verb: create}}
  - apply: a.yaml
  - {patch: cm/a, with: {data: {n1: two}}}
  - release: first
  - {expect: requests, inOrder: [{verb: update}, {verb: create}]}
---
description: One request does not count for two places in an order.
x-fails: [no such request followed it]
steps: [{apply: a.yaml}, {expect: requests, inOrder: [{verb: create}, {verb: create}]}]
---
description: The output is searched line by line, and a wait ends with the line.
steps:
  - {fault: forbidden, when: {verb: create}, times: 2}
  - apply: a.yaml
  - {expect: logs, contains: [no copy, is forbidden], count: 2, within: 1h}
  - {absent: cm/a-copy, within: 0s}
  - {expect: logs, contains: [no copy, is splendid], count: 0, for: 1m}
  - {expect: logs, contains: no copy, count: {max: 2}}
---
description: More lines are counted than a report keeps.
steps:
  - {fault: error, when: {verb: create}, for: 1h}
  - apply: a.yaml
  - advance: 2550s
  - {expect: logs, contains: no copy, count: {min: 505}, within: 0s}
---
description: A line from before the last change does not count.
x-fails: ["printed 0 such lines, not at least 1", do not count]
steps:
  - {fault: error, when: {verb: create}}
  - apply: a.yaml
  - expect: cm/a-copy
  - {patch: cm/a, with: {data: {n1: two}}}
  - {expect: logs, contains: no copy}
---
description: A line that must not be printed fails.
x-fails: ["printed 1 such lines, not 0", "-> 403 (fault: forbidden)"]
steps: [{fault: forbidden, when: {verb: create}}, {apply: a.yaml}, {expect: logs, contains: no copy, count: 0}]
---
description: A fault with `for` meets every request until then, and none after.
steps:
  - {fault: error, when: {verb: create}, for: 1m}
  - apply: a.yaml
  - {absent: cm/a-copy, for: 59s}
  - {expect: cm/a-copy, within: 2s}
---
description: A fault whose time passes without a request never fired.
x-fails: [this fault never fired]
steps: [{fault: error, for: 1m}, {advance: 1m}, {apply: a.yaml}, {expect: cm/a-copy}]
---
description: A rule picks requests by their headers and their body.
given: [a.yaml]
never: [{verb: update, body: {data: {n1: never}}}, {headers: {content-type: text/*}}]
steps:
  - {fault: error, when: {verb: update, resource: cm, body: {data: {n1: three}}}}
  - {patch: cm/a, with: {data: {n1: two}}}
  - {expect: cm/a-copy, to: {data: {n1: two}}, within: 0s}
  - {patch: cm/a, with: {data: {n1: three}}}
  - {expect: requests, when: {verb: update, body: "*three*", headers: {Content-Type: "*/json"}}, count: 2}
  - {expect: requests, when: {verb: update, cel: "request.headers['content-type'] != 'application/json'"}, count: 0}
---
description: A body that must never be sent fails.
x-fails: [a request that it never may]
never: [{verb: create, resource: cm, body: {data: {n1: one}}}]
steps: [{apply: a.yaml}]
---
description: A mock's rules pick by headers and body, and CEL knows its URL.
given: [a.yaml]
mocks:
  web:
    - {when: {headers: {authorization: Basic *}}, calls: 0}
    - {when: {headers: {x-missing: "*"}}, calls: 0}
    - {when: {body: {size: 1}}, calls: 0}
    - {when: {method: POST, body: {size: 2, tags: [b]}}, reply: {body: partial}}
    - {when: {method: POST, body: "size=*"}, reply: {body: text}}
    - {when: {headers: {Authorization: Bearer *}, body: ""}, reply: {body: bearer}}
steps:
  - {patch: cm/a, with: {data: {get: "${mock('web')}/x"}}}
  - {expect: cm/a-copy, to: {data: {get: bearer}}}
  - {patch: cm/a, with: {data: {get: 'http://web.mock.test/ {"size": 2, "tags": ["a", "b"], "more": 1}'}}}
  - {expect: cm/a-copy, to: {data: {get: partial}}}
  - {expect: requests, when: {service: web, body: {size: 2}, headers: {authorization: Bearer *}}}
  - {patch: cm/a, with: {data: {get: "http://web.mock.test/ size=3"}}}
  - {expect: cm/a-copy, to: {data: {get: text}}}
---
description: An upper limit is watched for its `within`.
x-fails: ["sent 2 such requests, not at most 1"]
steps:
  - {fault: error, when: {verb: create}}
  - apply: a.yaml
  - {expect: requests, when: {verb: create}, count: {max: 1}, within: 1m}
---
description: A fault that was armed at the start does not begin a new count.
x-fails: ["sent 1 such requests, not 0"]
steps:
  - apply: a.yaml
  - {fault: error, when: {verb: create}, fromStart: true}
  - {expect: requests, when: {verb: create}, count: 0}
---
description: A path is matched as it reads, too.
x-fails: [never]
mocks: {web: [{reply: {body: hello}}]}
never: {service: web, path: /a@b}
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {source: x}}, data: {get: "http://web.mock.test/a%40b"}}
  - expect: cm/a-copy
---
description: A rule behind a broader one still counts its calls, and a star in its query stands for any text.
x-fails: ["`calls` is 0"]
mocks: {web: [{reply: {body: hello}}, {when: {query: {force: "*"}}, calls: 0}]}
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {source: x}}, data: {get: "http://web.mock.test/?force=1"}}
  - expect: cm/a-copy
---
description: A rule behind a narrower one counts only what that leaves.
mocks: {web: [{when: {query: {force: "1"}}, reply: {body: hello}}, {calls: 0}]}
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {source: x}}, data: {get: "http://web.mock.test/?force=1"}}
  - expect: cm/a-copy
---
description: Two replicas that elect nobody test no failover.
x-fails: [neither replica took a Lease]
replicas: 2
steps: [{expect: namespace/default}]
