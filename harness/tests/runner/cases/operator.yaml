description: A stopped operator does nothing, and starts with the settings that it is given.
settings: {stamp: first}
steps:
  - stop: operator
  - apply: a.yaml
  - {absent: cm/a-copy, for: 1h}
  - start: operator
  - {expect: cm/a-copy, to: {data: {stamp: first}}}
  - {restart: operator, with: {stamp: second}}
  - {expect: cm/a-copy, to: {data: {stamp: second}}}
---
description: An operator that ends with an error fails.
x-fails: ["ended with an error: the settings say so"]
settings: {broken: true}
steps: [{absent: cm/a}]
---
description: A panic fails, with its place and its message.
x-fails: [the operator panicked at, mirror.rs, as asked]
given: [a.yaml]
steps: [{patch: cm/a, with: {data: {do: panic}}}, {expect: cm/a}]
---
description: So does a panic in a task that nothing awaits.
x-fails: [in a task of its own]
given: [a.yaml]
steps: [{patch: cm/a, with: {data: {do: panic-aside}}}, {expect: cm/a}]
---
description: A hot loop fails.
x-fails: ["hot loop: 1000 requests for configmaps/a"]
given: [a.yaml]
steps: [{patch: cm/a, with: {data: {do: loop}}}, {expect: cm/a}]
---
description: A loop that lasts only for a moment is not hot.
given: [a.yaml]
steps: [{patch: cm/a, with: {data: {do: hurry}}}, {expect: cm/a-copy, to: {data: {do: hurry}}}]
---
description: A call reaches the operator's endpoint.
steps:
  - {call: echo, path: /}
  - {call: echo, method: POST, body: {a: 1}, to: {status: 200, body: {a: 1}}}
  - {call: echo, path: /other, to: {status: 404}}
---
description: A call's answer is checked.
x-fails: ["expected: 200", "actual:   404"]
steps: [{call: echo, path: /other, to: {status: 200}}]
---
description: A call that nothing checks must succeed.
x-fails: [the answer of `echo` is 404]
steps: [{call: echo, path: /other}]
---
description: A stopped operator serves nothing.
x-fails: [serves no endpoint `echo`]
steps: [{stop: operator}, {call: echo}]
---
description: After SIGTERM the operator is served until it ends, and how it ends is no failure.
x-notes: []
settings: {farewell: 5}
steps:
  - restart: operator
  - {absent: cm/farewell, for: 1m}
  - {restart: operator, signal: term}
  - {expect: cm/farewell, within: 0s}
  - apply: a.yaml
  - {expect: cm/a-copy, within: 0s}
---
description: An operator that takes too long is killed.
x-notes: ["the operator did not end within its grace period after the SIGTERM of line 4, and was killed"]
settings: {farewell: 31}
steps: [{stop: operator, signal: term}, {absent: cm/farewell, for: 1m}]
---
description: One that has not asked for the signal ends at once, and is told how to get it.
x-notes: ["the SIGTERM of line 4 ended the operator at once. In process it reaches neither `tokio::signal` nor `shutdown_on_signal`: to stop gracefully, wait for `world.terminated()`, or run the binary with `Harness::command`"]
steps:
  - {stop: operator, signal: term}
  - apply: a.yaml
  - {expect: cm/a, cel: "now() == timestamp('2026-01-01T00:00:00Z')"}
  - {absent: cm/a-copy, for: 1m}
---
description: Another command needs an operator that is one.
x-skipped: [needs an operator in another process]
steps: [{restart: operator, command: "true"}, {absent: cm/a}]
