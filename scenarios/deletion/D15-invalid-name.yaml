description: A name that suits no bucket or namespace makes nothing, and the object can still be deleted.
tags: [deletion, D15]
include: [_base.yaml]
never:
  - {service: s3}
  - {verb: write, resource: namespaces}
steps:
  - apply: {apiVersion: garden.sapcloud.io/v1beta1, kind: BackupInfrastructure, metadata: {name: a.b}, spec: {seed: aws, shootUID: ours}}
  - expect: backupinfrastructure/a.b
    to: {status: {lastOperation: {type: Create, state: Error, progress: 1}}}
    cel: self.status.lastError.description.contains('metadata.name')
  - delete: backupinfrastructure/a.b
  - absent: backupinfrastructure/a.b
