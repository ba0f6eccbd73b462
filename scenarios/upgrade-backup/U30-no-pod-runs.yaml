description: When the pod is gone and no other can be made, the condition stops saying that one runs.
tags: [upgrade-backup, U30]
include: [_pending.yaml]
steps:
  - set: etcd
    with: {controlPlane: {master-0: unhealthy}}
  - delete: pod/cluster-backup
  - expect: etcds/cluster
    to: {status: {conditions: [{type: UpgradeBackupControllerDegraded, status: "True"}]}}
    within: 40s
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, status: Unknown, reason: UpgradeBackupInProgress, message: null}]}}
