description: A namespace that cannot be read is not taken for gone.
tags: [deletion, D27]
include: [_ready.yaml]
steps:
  - fault: error
    when: {verb: get, resource: namespaces}
  - delete: backupinfrastructure/shoot
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Error, progress: 33}}}
    cel: self.metadata.finalizers == ['gardener']
  - expect: events
    to: {type: Warning, reason: DeleteError, involvedObject: {name: shoot}}
    count: 1
  - absent: backupinfrastructure/shoot
    within: 40s
  - absent: namespace/backup--shoot
