description: After 30 s of refusals the run fails.
tags: [deletion, D28]
include: [_ready.yaml]
steps:
  - fault: error
    when: {verb: delete, resource: namespaces}
    times: 7
  - delete: backupinfrastructure/shoot
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Processing, progress: 33}}}
    for: 27s
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Error, progress: 33}}}
    within: 5s
  - expect: events
    to: {type: Warning, reason: DeleteError, involvedObject: {name: shoot}}
    count: 1
  - absent: backupinfrastructure/shoot
    within: 40s
