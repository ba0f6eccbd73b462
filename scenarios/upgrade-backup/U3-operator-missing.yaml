description: Without the ClusterOperator nothing is written, not even an event, although a backup is required.
tags: [upgrade-backup, U3]
include: [_idle.yaml]
steps:
  - delete: clusteroperator/etcd
  - status: clusterversion/version
    with: {conditions: [{type: ReleaseAccepted, status: "False", message: RecentBackup}]}
  - absent: pod/cluster-backup
    for: 3s
  - expect: requests
    when: {verb: write}
    count: 0
