description: Rules answer in turn, and their calls are counted.
given: [a.yaml]
mocks:
  web:
    - {when: {method: POST}, reply: {status: 500}, calls: 0}
    - {when: {method: GET, path: /x}, reply: {status: 503}, times: 2, calls: 2}
    - {when: {path: /x}, reply: {headers: {x-note: "7"}, body: {ok: true}}}
steps:
  - {patch: cm/a, with: {data: {get: "http://web.mock.test/x"}}}
  - {expect: cm/a-copy, to: {data: {get: '7{"ok":true}'}}, within: 11s}
---
description: Unmet calls fail.
x-fails: ["`calls` is 1, but this rule of the mock `web` answered 0"]
mocks: {web: [{calls: 1}]}
---
description: A request that no rule answers fails.
x-fails: [nothing answers the operator's request GET web.mock.test/y]
given: [a.yaml]
mocks: {web: [{when: {path: /x}}]}
steps: [{patch: cm/a, with: {data: {get: "http://web.mock.test/y"}}}, {expect: cm/a}]
---
description: A mock's replies can be replaced, delayed and faulted.
given: [a.yaml]
mocks: {web: [{reply: {body: old}}]}
steps:
  - {patch: cm/a, with: {data: {get: "http://web.mock.test/"}}}
  - {set: web, with: [{reply: {body: new, delay: 1m}}]}
  - {fault: error, when: {service: web}}
  - {patch: cm/a, with: {data: {n1: two}}}
  - {expect: cm/a-copy, to: {data: {get: old}}, for: 64s}
  - {expect: cm/a-copy, to: {data: {get: new}}}
---
description: A stand-in starts from its state, and can be called, faulted, set and checked.
given: [a.yaml]
services: {tally: {words: {given: true}}}
steps:
  - {fault: error, when: {service: tally, verb: add}}
  - {patch: cm/a, with: {data: {tally: added}}}
  - {expect: tally, to: {words: {added: null}}, for: 4s}
  - {expect: tally, to: {words: {given: true, added: true}}}
  - {set: tally, with: {words: {given: null, set: true}}}
  - {patch: cm/a, with: {data: {get: "http://tally.mock.test/"}}}
  - {expect: cm/a-copy, to: {data: {get: added set}}, cel: "size(service('tally').words) == 2"}
---
description: A stand-in's state that does not match fails.
x-fails: [the state of `tally` does not match, words.missing]
steps: [{expect: tally, to: {words: {missing: true}}}]
---
description: A mock overrides the stand-in of its name.
given: [a.yaml]
mocks: {tally: [{reply: {body: mocked}}]}
steps:
  - {patch: cm/a, with: {data: {get: "http://tally.mock.test/"}}}
  - {expect: cm/a-copy, to: {data: {get: mocked}}}
---
description: Invariants cover stand-ins.
x-fails: [does not hold after `tally add word`]
given: [a.yaml]
always: ["size(service('tally').words) == 0"]
steps: [{patch: cm/a, with: {data: {tally: word}}}]
---
description: A state that the stand-in refuses fails.
x-fails: [the stand-in `tally` refuses this]
steps: [{set: tally, with: {words: 1}}, {absent: cm/a}]
