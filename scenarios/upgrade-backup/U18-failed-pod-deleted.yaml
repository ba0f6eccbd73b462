description: A failed pod that is old enough is deleted, after its node was recorded.
tags: [upgrade-backup, U18]
include: [_pending.yaml]
settings: {backupPodRetryDelay: 1s}
never:
  - {verb: delete, cel: "!objects('etcds')[0].metadata.?annotations.hasValue()"}
steps:
  - pod: cluster-backup
    becomes: failed
  - expect: pod/cluster-backup
    cel: self.metadata.uid != first.metadata.uid
  - expect: requests
    when:
      resource: clusteroperators/status
      cel: request.body.status.conditions.exists(c, c.status == 'False' && c.message.startsWith('Successful deletion'))
    count: 1
  - expect: etcds/cluster
    to: {metadata: {annotations: {understudy.dev/last-failed-backup-node: master-0}}}
  - expect: events
    namespace: default
    count: 1
    to: {type: Normal, reason: UpgradeBackupFailed, message: Successful deletion of failed pod openshift-etcd/cluster-backup}
