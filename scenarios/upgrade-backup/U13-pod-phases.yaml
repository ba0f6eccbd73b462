description: The condition follows the phase of a pod that has not ended.
tags: [upgrade-backup, U13]
include: [_pending.yaml]
never:
  - {verb: delete}
steps:
  - pod: cluster-backup
    becomes: ready
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{status: Unknown, reason: UpgradeBackupInProgress, message: 'Backup pod phase: "Running"'}]}}
  - status: pod/cluster-backup
    with: {phase: Unknown}
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{status: Unknown, reason: UpgradeBackupInProgress, message: 'Backup pod phase: "Unknown"'}]}}
