description: When the note that the bucket is gone cannot be written, the status says so.
tags: [deletion, D41]
include: [_ready.yaml]
steps:
  - fault: error
    when: {verb: patch, resource: backupinfrastructures, subresource: ""}
  - delete: backupinfrastructure/shoot
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Error, progress: 1}}}
    cel: self.status.lastError.description.contains('note that the bucket is deleted')
  - absent: backupinfrastructure/shoot
    within: 40s
