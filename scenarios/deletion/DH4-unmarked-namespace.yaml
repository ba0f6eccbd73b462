description: A namespace with neither the mark nor the label is somebody else's.
tags: [deletion, DH4]
include: [_base.yaml]
given:
  - {apiVersion: v1, kind: Namespace, metadata: {name: backup--shoot}}
never:
  - {verb: write, resource: namespaces}
steps:
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Error, progress: 1}}}
    cel: self.status.lastError.description.contains('no owner mark')
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: namespace/backup--shoot
    to: {metadata: {deletionTimestamp: null}}
