description: A missing Seed fails the run by name, and the finalizer stays.
tags: [deletion, D12]
include: [_base.yaml]
steps:
  - delete: seed/aws
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Error, progress: 1}}}
    cel: self.status.lastError.description.contains('Seed aws') && self.metadata.finalizers == ['gardener']
  - absent: namespace/backup--shoot
  - apply: fixtures/seed.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded, progress: 100}}}
    within: 20s
