description: With a kubeconfig in the Secret, the namespace is made and removed in that cluster alone.
tags: [deletion, D13]
include: [_base.yaml]
clusters: [seed]
steps:
  - patch: secret/seed-aws
    with: {stringData: {kubeconfig: "${kubeconfig('seed')}"}}
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded, progress: 100}}}
    within: 20s
  - expect: namespace/backup--shoot
    in: seed
  - absent: namespace/backup--shoot
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - absent: namespace/backup--shoot
    in: seed
