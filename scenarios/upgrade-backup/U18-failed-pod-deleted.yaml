description: A failed pod that is old enough is deleted, after its node was recorded.
tags: [upgrade-backup, U18]
include: [_pending.yaml]
settings: {backupPodRetryDelay: 1s}
never:
  - {verb: delete, cel: "!objects('etcds')[0].metadata.?annotations.hasValue()"}
steps:
  - description: With no node left for another pod, the report of the deletion stays.
    set: etcd
    with: {controlPlane: {master-0: unhealthy, master-1: unhealthy, master-2: unhealthy}}
  - pod: cluster-backup
    becomes: failed
  - absent: pod/cluster-backup
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{status: "False", message: &deleted Successful deletion of failed pod openshift-etcd/cluster-backup}]}}
  - expect: etcds/cluster
    to: {metadata: {annotations: {understudy.dev/last-failed-backup-node: master-0}}}
  - expect: events
    namespace: default
    count: 1
    to: {type: Normal, reason: UpgradeBackupFailed, message: *deleted}
