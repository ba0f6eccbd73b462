description: Version 0.1.0 deleted the bucket and lost the Seed, and no namespace is here. An event says where nobody looked.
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
steps:
  - absent: backupinfrastructure/shoot
  - expect: events
    to: {reason: DeleteError}
    cel: self.message.startsWith('Did not look for namespace backup--shoot outside this cluster')
    count: 1
