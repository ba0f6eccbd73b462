# The backup is done and reported.
include: [_pending.yaml]
steps:
  - pod: cluster-backup
    becomes: succeeded
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, status: "True"}]}}
