# An object whose namespace has been made in the cluster `seed`.
include: [_base.yaml]
clusters: [seed]
steps:
  - patch: secret/seed-aws
    with: {stringData: {kubeconfig: "${kubeconfig('seed')}"}}
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {namespaceCluster: Seed, lastOperation: {type: Create, state: Succeeded}}}
    within: 20s
