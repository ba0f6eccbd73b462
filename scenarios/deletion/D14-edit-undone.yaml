description: An edited seed stops all work until the edit is undone.
tags: [deletion, D14]
include: [_ready.yaml]
steps:
  - patch: backupinfrastructure/shoot
    with: {spec: {seed: gcp}}
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Reconcile, state: Error, progress: 1}}}
    cel: self.status.lastError.description.contains('spec.seed')
  - expect: requests
    when: {service: s3}
    count: 0
  - patch: backupinfrastructure/shoot
    with: {spec: {seed: aws}}
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Reconcile, state: Succeeded, progress: 100}, observedGeneration: 3}}
    within: 20s
