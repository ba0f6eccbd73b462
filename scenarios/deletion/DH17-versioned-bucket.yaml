description: Version 0.1.0 could not delete a versioned bucket. The deletion is finished.
tags: [deletion, DH17]
include: [_base.yaml]
services:
  s3:
    buckets:
      shoot:
        tags: {Name: shoot, kubernetes.io/cluster/shoot: "1", understudy.dev/owner: default/shoot/ours}
        versioned: true
        versions: {full-1: {a: snapshot}}
        deleteMarkers: {full-1: [b]}
given:
  - apiVersion: garden.sapcloud.io/v1beta1
    kind: BackupInfrastructure
    metadata:
      name: shoot
      finalizers: [gardener]
      annotations: {understudy.dev/bound-to: aws/ours}
      deletionTimestamp: "2026-01-01T00:00:00Z"
    spec: {seed: aws, shootUID: ours}
    status:
      observedGeneration: 1
      lastError: {description: "Failed to delete bucket shoot: BucketNotEmpty."}
      lastOperation: {type: Delete, state: Error, progress: 1, description: "Failed to delete bucket shoot: BucketNotEmpty. Operation will be retried."}
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: backup--shoot
      labels: {garden.sapcloud.io/role: backup}
      annotations: {understudy.dev/owner: default/shoot/ours}
steps:
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: s3
    to: {buckets: {shoot: null}}
  - absent: namespace/backup--shoot
