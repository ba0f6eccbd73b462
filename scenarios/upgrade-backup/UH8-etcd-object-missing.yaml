description: Without the Etcd object a failed pod is still replaced, and a finished backup is still reported.
tags: [upgrade-backup, UH8]
include: [_pending.yaml]
settings: {backupPodRetryDelay: 1s}
steps:
  - delete: etcds/cluster
  - pod: cluster-backup
    becomes: failed
  - expect: pod/cluster-backup
    cel: self.metadata.uid != first.metadata.uid
  - pod: cluster-backup
    becomes: succeeded
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, status: "True"}]}}
