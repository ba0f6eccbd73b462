description: After a failure the next pod runs on the next node, with a new directory, and can succeed.
tags: [upgrade-backup, U20]
include: [_pending.yaml, _choice.yaml]
settings: {backupPodRetryDelay: 2s}
steps:
  - pod: cluster-backup
    becomes: failed
  - expect: pod/cluster-backup
    cel: self.spec.containers[0].env != first.spec.containers[0].env
  - expect: requests
    when: {verb: create, resource: pods, cel: request.body.spec.nodeName == 'master-1'}
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, status: Unknown}]}}
  - pod: cluster-backup
    becomes: succeeded
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, status: "True"}]}}
