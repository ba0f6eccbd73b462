description: Without the ClusterVersion the controller is degraded, and leaves its condition as it is.
tags: [upgrade-backup, U4]
include: [_approved.yaml]
steps:
  - delete: clusterversion/version
  - expect: etcds/cluster
    to:
      status:
        conditions:
          - type: UpgradeBackupControllerDegraded
            status: "True"
            reason: Error
            message: clusterversions.config.openshift.io "version" not found
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, status: "True"}]}}
    for: 2s
