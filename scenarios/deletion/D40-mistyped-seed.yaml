description: An object whose Seed never existed has made nothing, and can be deleted.
tags: [deletion, D40]
include: [_base.yaml]
never:
  - {service: s3}
steps:
  - apply: {apiVersion: garden.sapcloud.io/v1beta1, kind: BackupInfrastructure, metadata: {name: shoot}, spec: {seed: asw, shootUID: ours}}
  - expect: backupinfrastructure/shoot
    to: {status: {bucketClaimed: false, namespaceCluster: None, lastOperation: {type: Create, state: Error}}}
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
