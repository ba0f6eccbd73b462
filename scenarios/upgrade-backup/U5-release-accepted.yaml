description: No backup is taken unless ReleaseAccepted is False, whatever other conditions say.
tags: [upgrade-backup, U5]
include: [_idle.yaml]
never:
  - {verb: write, resource: pods}
steps:
  - status: clusterversion/version
    with: {conditions: [{type: Failing, status: "False", message: RecentBackup}]}
  - status: clusterversion/version
    with: {conditions: [{type: ReleaseAccepted, status: Unknown, message: RecentBackup}]}
  - status: clusterversion/version
    with: {conditions: [{type: ReleaseAccepted, status: "True", message: RecentBackup}]}
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, reason: ControllerStarted}]}}
    for: 2s
