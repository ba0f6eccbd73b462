description: A namespace that cannot be made is tried every 5 s, with no error and no event.
tags: [deletion, D7]
include: [_base.yaml]
steps:
  - fault: error
    when: {verb: create, resource: namespaces}
    times: 2
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Processing, progress: 1}}}
    for: 8s
  - expect: requests
    when: {verb: create, resource: namespaces}
    count: 2
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded, progress: 100}}}
    within: 5s
  - expect: requests
    when: {verb: create, resource: events}
    count: 0
