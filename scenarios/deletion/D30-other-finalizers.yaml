description: Only our finalizer is removed, and the others keep their order.
tags: [deletion, D30]
include: [_ready.yaml]
steps:
  - patch: backupinfrastructure/shoot
    with: {metadata: {finalizers: [example.com/z, gardener, example.com/a]}}
  - delete: backupinfrastructure/shoot
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Succeeded, progress: 100}}}
    cel: self.metadata.finalizers == ['example.com/z', 'example.com/a']
    within: 30s
