description: The upgrade waits, one pod takes the backup, and the condition approves it for as long as that upgrade lasts.
tags: [upgrade-backup, U1]
include: [_idle.yaml, _choice.yaml]
steps:
  - status: clusterversion/version
    with: {conditions: [{type: ReleaseAccepted, status: "False", message: RecentBackup is needed}]}
  - expect: pod/cluster-backup
  - pod: cluster-backup
    becomes: ready
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, status: Unknown, message: 'Backup pod phase: "Running"'}]}}
  - pod: cluster-backup
    becomes: succeeded
  - expect: clusteroperator/etcd
    to: &approved {status: {conditions: [{type: RecentBackup, status: "True", reason: UpgradeBackupSuccessful}]}}
  - status: clusterversion/version
    with:
      conditions: [{type: ReleaseAccepted, status: "True"}]
      history: [{state: Partial, version: 4.10.0}, {state: Completed, version: 4.9.1}]
  - expect: clusteroperator/etcd
    to: *approved
    for: 2s
