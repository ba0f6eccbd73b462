description: Once the release is accepted the approval stays, with or without the pod.
tags: [upgrade-backup, U7]
include: [_approved.yaml]
steps:
  - status: clusterversion/version
    with: {conditions: [{type: ReleaseAccepted, status: "True"}]}
  - delete: pod/cluster-backup
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, status: "True"}]}}
    for: 2s
  - expect: requests
    when: {verb: write}
    count: 0
