# The backup pod has been made, on master-0.
include: [_required.yaml]
steps:
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, message: 'Backup pod phase: "Pending"'}]}}
  - remember: pod/cluster-backup
    as: first
