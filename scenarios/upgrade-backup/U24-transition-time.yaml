description: The transition time stays while only the reason and the message change, and moves with the status.
tags: [upgrade-backup, U24]
include: [_pending.yaml]
given:
  - apiVersion: config.openshift.io/v1
    kind: ClusterOperator
    metadata: {name: etcd}
    spec: {}
    status:
      conditions: [{type: RecentBackup, status: Unknown, reason: ControllerStarted, lastTransitionTime: "2021-01-01T00:00:00Z"}]
steps:
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{reason: UpgradeBackupInProgress, lastTransitionTime: "2021-01-01T00:00:00Z"}]}}
  - pod: cluster-backup
    becomes: succeeded
  - expect: clusteroperator/etcd
    cel: self.status.conditions[0].status == 'True' && self.status.conditions[0].lastTransitionTime > '2022'
