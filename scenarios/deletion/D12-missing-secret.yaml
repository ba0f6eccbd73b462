description: A missing key, and then a missing Secret, are each named.
tags: [deletion, D12]
include: [_base.yaml]
steps:
  - patch: secret/seed-aws
    with: {data: {secretAccessKey: null}}
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Error, progress: 1}}}
    cel: self.status.lastError.description.contains('secretAccessKey')
  - delete: secret/seed-aws
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Error, progress: 1}}}
    cel: self.status.lastError.description.contains('seed-aws does not exist')
    within: 16s
  - absent: namespace/backup--shoot
