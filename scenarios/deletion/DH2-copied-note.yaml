description: A note that the bucket is gone, copied from another object, does not make the deletion skip the bucket.
tags: [deletion, DH2]
include: [_base.yaml]
steps:
  - apply:
      apiVersion: garden.sapcloud.io/v1beta1
      kind: BackupInfrastructure
      metadata: {name: shoot, annotations: {understudy.dev/bucket-deleted: "true"}}
      spec: {seed: aws, shootUID: ours}
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded}}}
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: s3
    cel: size(self.buckets) == 0
