description: A release that is refused for another reason, or in other letters, starts no backup.
tags: [upgrade-backup, U6]
include: [_idle.yaml]
never:
  - {verb: write, resource: pods}
steps:
  - status: clusterversion/version
    with: {conditions: [{type: ReleaseAccepted, status: "False", message: the image recentbackup is not signed}]}
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, reason: ControllerStarted}]}}
    for: 2s
