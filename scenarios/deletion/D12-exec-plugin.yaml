description: A kubeconfig that would run a program is refused.
tags: [deletion, D12]
include: [_base.yaml]
steps:
  - patch: secret/seed-aws
    with: {stringData: {kubeconfig: "users: [{name: a, user: {exec: {command: 'true'}}}]"}}
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Error, progress: 1}}}
    cel: self.status.lastError.description.contains('exec plugin')
  - absent: namespace/backup--shoot
