description: A Seed cluster that does not answer fails the run at once.
tags: [deletion, D12]
include: [_base.yaml]
steps:
  - fault: lost-reply
    when: {verb: get, resource: namespaces}
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Error, progress: 1}}}
    cel: self.status.lastError.description.contains('reach the Seed cluster')
    within: 2s
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded, progress: 100}}}
    within: 20s
