description: The request lapses while the operator is down. The failed pod is still reported, but not deleted or replaced.
tags: [upgrade-backup, UH7]
include: [_pending.yaml]
settings: {backupPodRetryDelay: 1s}
never:
  - {verb: delete}
steps:
  - stop: operator
  - pod: cluster-backup
    becomes: failed
  - status: clusterversion/version
    with: {conditions: null}
  - start: operator
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{status: "False", reason: UpgradeBackupFailed, message: 'Backup pod phase: "Failed"'}]}}
    for: 3s
