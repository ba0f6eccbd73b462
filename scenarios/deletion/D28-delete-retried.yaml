description: A refused namespace delete is tried every 5 s.
tags: [deletion, D28]
include: [_ready.yaml]
steps:
  - fault: error
    when: {verb: delete, resource: namespaces}
    times: 2
  - delete: backupinfrastructure/shoot
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Processing, progress: 33}}}
    for: 8s
  - expect: requests
    when: {verb: delete, resource: namespaces}
    count: 2
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: requests
    when: {verb: create, resource: events}
    count: 0
