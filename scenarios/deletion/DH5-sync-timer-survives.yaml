description: A restart does not begin the sync period anew.
tags: [deletion, DH5]
include: [_ready.yaml]
settings: {controllers: [deletion], syncPeriod: 30s}
steps:
  - advance: 20s
  - restart: operator
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded, progress: 100}}}
    for: 5s
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Reconcile, state: Succeeded, progress: 100}}}
    within: 7s
  - stop: operator
