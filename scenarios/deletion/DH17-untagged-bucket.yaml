description: Version 0.1.0 stopped between making the bucket and tagging it. The bucket is tagged, and later removed.
tags: [deletion, DH17]
include: [_base.yaml]
services:
  s3: {buckets: {shoot: {region: eu-west-1}}}
given:
  - apiVersion: garden.sapcloud.io/v1beta1
    kind: BackupInfrastructure
    metadata:
      name: shoot
      finalizers: [gardener]
      annotations: {understudy.dev/bound-to: aws/ours}
    spec: {seed: aws, shootUID: ours}
    status:
      observedGeneration: 1
      lastOperation: {type: Create, state: Processing, progress: 50, description: Deploying backup infrastructure}
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: backup--shoot
      labels: {garden.sapcloud.io/role: backup}
      annotations: {understudy.dev/owner: default/shoot/ours}
steps:
  - expect: backupinfrastructure/shoot
    to: {status: {bucketClaimed: true, namespaceCluster: Garden, lastOperation: {type: Create, state: Succeeded}}}
  - expect: s3
    to: {buckets: {shoot: {tags: {understudy.dev/owner: default/shoot/ours}}}}
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: s3
    to: {buckets: {shoot: null}}
