description: A generation that arrives during a run is not reported as handled by it.
tags: [deletion, DH7]
include: [_base.yaml]
never:
  - verb: patch
    resource: backupinfrastructures
    subresource: status
    cel: request.body.status.?observedGeneration.orValue(0) == 2 && request.body.status.?lastOperation.?progress.orValue(0) == 100
explore:
  allow:
    - target: backupinfrastructure/shoot
      path: status.lastOperation.type
      reason: if a fault ends the first run, the edit is seen before any creation has succeeded
steps:
  - hold: parked
    when: {verb: patch, resource: backupinfrastructures, subresource: status, cel: "request.body.status.?lastOperation.?progress.orValue(0) == 100"}
  - apply: fixtures/shoot.yaml
  - patch: backupinfrastructure/shoot
    with: {spec: {seed: gcp}}
  - release: parked
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {state: Error, progress: 1}, observedGeneration: 2}}
