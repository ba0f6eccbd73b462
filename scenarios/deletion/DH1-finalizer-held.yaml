description: Nothing is made while the finalizer's write hangs, even past the operator's time limit for a request.
tags: [deletion, DH1]
include: [_base.yaml]
steps:
  - hold: finalizer
    when: {verb: patch, resource: backupinfrastructures}
  - apply: fixtures/shoot.yaml
  - absent: namespace/backup--shoot
    for: 100s
  - release: finalizer
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded}}}
    within: 20s
