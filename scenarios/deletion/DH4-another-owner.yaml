description: Another Shoot's namespace and bucket of the same name are neither adopted nor deleted.
tags: [deletion, DH4]
include: [_base.yaml]
given:
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: backup--shoot
      labels: {garden.sapcloud.io/role: backup}
      annotations: {understudy.dev/owner: other/shoot/theirs}
services:
  s3: {buckets: {shoot: {tags: {understudy.dev/owner: other/shoot/theirs}, objects: {full-1: snapshot}}}}
never:
  - {verb: write, resource: namespaces}
steps:
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Error, progress: 1}}}
    cel: self.status.lastError.description.contains('belongs to other/shoot/theirs')
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: events
    to: {type: Warning, reason: DeleteError, involvedObject: {name: shoot}, count: 1}
    count: 1
  - expect: s3
    to: {buckets: {shoot: {objects: {full-1: snapshot}}}}
  - expect: namespace/backup--shoot
    to: {metadata: {deletionTimestamp: null}}
