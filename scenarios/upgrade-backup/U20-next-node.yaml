description: After a failure the next pod runs on the next node, with a new directory, and can succeed.
tags: [upgrade-backup, U20]
include: [_pending.yaml]
settings: {backupPodRetryDelay: 2s}
steps:
  - pod: cluster-backup
    becomes: failed
  - expect: pod/cluster-backup
    to: {spec: {nodeName: master-1}}
    cel: self.spec.containers[0].env != first.spec.containers[0].env
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, status: Unknown}]}}
  - pod: cluster-backup
    becomes: succeeded
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, status: "True"}]}}
