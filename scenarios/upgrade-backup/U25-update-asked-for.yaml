description: From 4.15 a backup is taken when an update is asked for, and the operator says that the update cannot be held.
tags: [upgrade-backup, U25]
include: [_from-4.15.yaml]
steps:
  - absent: pod/cluster-backup
    for: 2s
  - patch: clusterversion/version
    with: {spec: {desiredUpdate: {version: 4.16.0}}}
  - expect: pod/cluster-backup
  - expect: events
    to: {type: Warning, reason: UpgradeNotHeld}
    cel: self.message.contains('cannot be held')
    count: 1
  - description: The update begins while the pod runs.
    status: clusterversion/version
    with: {history: [{state: Partial, version: 4.16.0}, {state: Completed, version: 4.15.3}]}
  - pod: cluster-backup
    becomes: succeeded
  - expect: clusteroperator/etcd
    cel: self.status.conditions.exists(c, c.type == 'RecentBackup' && c.status == 'True' && c.message.contains('cannot be held'))
  - status: clusterversion/version
    with: {history: [{state: Completed, version: 4.16.0}, {state: Completed, version: 4.15.3}]}
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, reason: NoBackupRequested}]}}
  - expect: requests
    when: {verb: write, resource: pods}
    count: 0
