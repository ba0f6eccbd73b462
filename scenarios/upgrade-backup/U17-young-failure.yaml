description: A failed pod is kept until it is 30 seconds old, and the controller wakes for that moment.
tags: [upgrade-backup, U17]
include: [_pending.yaml]
never:
  - {verb: delete, cel: "old != null && now() - timestamp(old.metadata.creationTimestamp) < duration('30s')"}
steps:
  - pod: cluster-backup
    becomes: failed
  - expect: clusteroperator/etcd
    to:
      status:
        conditions: [{status: "False", reason: UpgradeBackupFailed, message: "pod failed within retry duration: delete skipped"}]
  - advance: 30s
  - expect: pod/cluster-backup
    cel: self.metadata.uid != first.metadata.uid
    within: 3s
