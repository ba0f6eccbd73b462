description: Three conflicts are ridden out within the reconcile. A fourth fails it with a warning, and the next reconcile succeeds.
tags: [upgrade-backup, U23]
include: [_pending.yaml]
steps:
  - fault: conflict
    when: &status {verb: write, resource: clusteroperators/status}
    times: 3
  - pod: cluster-backup
    becomes: ready
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{message: 'Backup pod phase: "Running"'}]}}
  - expect: requests
    when: {verb: write, resource: events}
    count: 0
  - fault: conflict
    when: *status
    times: 4
  - pod: cluster-backup
    becomes: succeeded
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, status: "True"}]}}
  - expect: events
    namespace: default
    count: 1
    to: {type: Warning, reason: ClusterBackupControllerUpdatingStatus}
