description: A pod of that name that is not ours is neither deleted nor believed. Once it is gone, the backup is taken.
tags: [upgrade-backup, U26]
include: [_required.yaml]
given: [fixtures/openshifts-pod.yaml]
steps:
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, status: Unknown, reason: BackupPodNotOurs}]}}
    for: 3s
  - expect: events
    to: {type: Warning, reason: BackupPodNotOurs, count: 1}
    count: 1
  - delete: pod/cluster-backup
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, message: 'Backup pod phase: "Pending"'}]}}
