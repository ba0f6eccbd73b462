description: After 30 s of failures to make the namespace the run fails, and S3 was never called.
tags: [deletion, D8]
include: [_base.yaml]
steps:
  - fault: error
    when: {verb: create, resource: namespaces}
    times: 7
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Processing, progress: 1}}}
    for: 27s
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Error, progress: 1}}}
    cel: self.status.lastError.description.contains('namespace backup--shoot')
    within: 5s
  - expect: events
    to: {type: Warning, reason: ReconcileError, involvedObject: {name: shoot}}
    count: 1
  - expect: requests
    when: {service: s3}
    count: 0
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded, progress: 100}}}
    within: 20s
