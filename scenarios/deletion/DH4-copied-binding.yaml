description: An object copied from another Shoot's, annotations and all, does not take over that Shoot's backups.
tags: [deletion, DH4]
include: [_base.yaml]
services:
  s3: {buckets: {shoot: {tags: {understudy.dev/owner: default/shoot/theirs}, objects: {full-1: snapshot}}}}
steps:
  - apply:
      apiVersion: garden.sapcloud.io/v1beta1
      kind: BackupInfrastructure
      metadata: {name: shoot, finalizers: [gardener], annotations: {understudy.dev/bound-to: aws/theirs}}
      spec: {seed: aws, shootUID: ours}
  - expect: backupinfrastructure/shoot
    to: {metadata: {annotations: {understudy.dev/bound-to: aws/ours}}, status: {lastOperation: {state: Error, progress: 50}}}
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: s3
    to: {buckets: {shoot: {objects: {full-1: snapshot}}}}
