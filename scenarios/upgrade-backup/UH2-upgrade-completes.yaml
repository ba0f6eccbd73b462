description: When the upgrade has completed, its approval is withdrawn.
tags: [upgrade-backup, UH2]
include: [_approved.yaml]
never:
  - {verb: delete}
steps:
  - status: clusterversion/version
    with:
      conditions: [{type: ReleaseAccepted, status: "True"}]
      history: [{state: Completed, version: 4.10.0}, {state: Completed, version: 4.9.1}]
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, status: Unknown, reason: NoBackupRequested, message: null}]}}
