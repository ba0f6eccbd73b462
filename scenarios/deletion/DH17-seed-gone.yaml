description: Version 0.1.0 deleted the bucket and then lost the Seed. The namespace is found in this cluster, and deleted.
tags: [deletion, DH17]
settings: {controllers: [deletion]}
given:
  - apiVersion: garden.sapcloud.io/v1beta1
    kind: BackupInfrastructure
    metadata:
      name: shoot
      finalizers: [gardener]
      annotations: {understudy.dev/bound-to: aws/ours, understudy.dev/bucket-deleted: "true"}
      deletionTimestamp: "2026-01-01T00:00:00Z"
    spec: {seed: aws, shootUID: ours}
    status:
      observedGeneration: 1
      lastError: {description: "Failed to use Seed aws: it does not exist."}
      lastOperation: {type: Delete, state: Error, progress: 1, description: "Failed to use Seed aws: it does not exist. Operation will be retried."}
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: backup--shoot
      labels: {garden.sapcloud.io/role: backup}
      annotations: {understudy.dev/owner: default/shoot/ours}
steps:
  - absent: backupinfrastructure/shoot
    within: 30s
  - absent: namespace/backup--shoot
  - expect: events
    to: {reason: DeleteError}
    count: 0
