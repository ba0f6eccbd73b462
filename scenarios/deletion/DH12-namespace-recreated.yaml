description: A namespace that another owner makes under the same name is neither deleted nor waited for.
tags: [deletion, DH12]
include: [_ready.yaml]
steps:
  - hold: parked
    when: {verb: delete, resource: namespaces}
  - delete: backupinfrastructure/shoot
  - delete: namespace/backup--shoot
  - absent: namespace/backup--shoot
    within: 20s
  - apply:
      apiVersion: v1
      kind: Namespace
      metadata:
        name: backup--shoot
        labels: {garden.sapcloud.io/role: backup}
        annotations: {understudy.dev/owner: other/shoot/theirs}
  - release: parked
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: namespace/backup--shoot
    to: {metadata: {deletionTimestamp: null}}
