description: A failed bucket step ends the run at once and leaves the namespace.
tags: [deletion, D9]
include: [_base.yaml]
steps:
  - fault: error
    when: {service: s3, verb: create-bucket}
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Error, progress: 50}}}
    cel: self.status.lastOperation.description == self.status.lastError.description + ' Operation will be retried.'
  - expect: requests
    when: {service: s3, verb: create-bucket}
    count: 1
  - expect: events
    to: {type: Warning, reason: ReconcileError, involvedObject: {name: shoot}}
    count: 1
  - expect: namespace/backup--shoot
    to: {metadata: {deletionTimestamp: null}}
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded, progress: 100}}}
    within: 20s
