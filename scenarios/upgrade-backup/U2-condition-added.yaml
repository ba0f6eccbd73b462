description: The first pass adds the condition, and says that the controller is not degraded.
tags: [upgrade-backup, U2]
include: [_base.yaml]
steps:
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, status: Unknown, reason: ControllerStarted, message: null}]}}
  - expect: etcds/cluster
    to: {status: {conditions: [{type: UpgradeBackupControllerDegraded, status: "False", reason: AsExpected, message: null}]}}
