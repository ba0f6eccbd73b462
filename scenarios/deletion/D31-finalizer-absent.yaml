description: An object that is being deleted without our finalizer is left alone.
tags: [deletion, D31]
include: [_base.yaml]
steps:
  - stop: operator
  - apply: {apiVersion: garden.sapcloud.io/v1beta1, kind: BackupInfrastructure, metadata: {name: shoot, finalizers: [example.com/a]}, spec: {seed: aws, shootUID: ours}}
  - delete: backupinfrastructure/shoot
  - start: operator
  - advance: 20s
  - expect: requests
    when: {verb: write}
    count: 0
  - expect: requests
    when: {service: s3}
    count: 0
  - expect: backupinfrastructure/shoot
    cel: self.metadata.finalizers == ['example.com/a'] && !has(self.status)
