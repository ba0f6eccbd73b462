# The controller has made its first pass.
include: [_base.yaml]
steps:
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, reason: ControllerStarted}]}}
  - expect: etcds/cluster
    to: {status: {conditions: [{type: UpgradeBackupControllerDegraded, status: "False"}]}}
