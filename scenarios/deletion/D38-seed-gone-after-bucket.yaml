description: Once the bucket is gone, a namespace in the garden cluster is deleted without the Seed and its Secret.
tags: [deletion, D38]
include: [_ready.yaml]
steps:
  - fault: error
    when: {verb: delete, resource: namespaces}
    times: 2
  - delete: backupinfrastructure/shoot
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Processing, progress: 33}}}
  - delete: seed/aws
  - delete: secret/seed-aws
  - restart: operator
  - absent: backupinfrastructure/shoot
    within: 40s
  - absent: namespace/backup--shoot
