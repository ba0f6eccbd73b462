description: A ClusterOperator that cannot be read gets a warning, and the reconcile is tried again.
tags: [upgrade-backup, U3]
include: [_idle.yaml]
steps:
  - fault: error
    when: {verb: get, resource: clusteroperators}
    times: 3
  - status: clusterversion/version
    with: {conditions: [{type: ReleaseAccepted, status: "False", message: RecentBackup}]}
  - expect: pod/cluster-backup
  - expect: events
    count: 1
    to: {type: Warning, reason: StatusFailed, count: 3, involvedObject: {kind: Etcd, name: cluster}}
    namespace: default
