description: A namespace in the Seed cluster is not taken for gone when the kubeconfig, or the whole Secret, is.
tags: [deletion, D39]
include: [_in-seed-cluster.yaml]
steps:
  - patch: secret/seed-aws
    with: {data: {kubeconfig: null}}
  - delete: backupinfrastructure/shoot
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Error, progress: 33}}}
    cel: self.status.lastError.description.contains('has no kubeconfig')
  - delete: secret/seed-aws
  - expect: backupinfrastructure/shoot
    cel: self.status.?lastError.?description.orValue('').contains('seed-aws does not exist')
    within: 20s
  - apply: {apiVersion: v1, kind: Secret, metadata: {name: seed-aws}, stringData: {kubeconfig: "${kubeconfig('seed')}"}}
  - absent: backupinfrastructure/shoot
    within: 40s
  - absent: namespace/backup--shoot
    in: seed
