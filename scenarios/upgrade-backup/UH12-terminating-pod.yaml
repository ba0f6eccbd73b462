description: A failed pod that is slow to go is deleted once and announced once.
tags: [upgrade-backup, UH12]
include: [_pending.yaml]
settings: {backupPodRetryDelay: 1s, upgradeSyncPeriod: 1s}
steps:
  - patch: pod/cluster-backup
    with: {metadata: {finalizers: [example.com/hold]}}
  - pod: cluster-backup
    becomes: failed
  - expect: pod/cluster-backup
    cel: has(self.metadata.deletionTimestamp)
    for: 4s
  - expect: requests
    when: {verb: delete}
    count: 1
  - expect: events
    namespace: default
    count: 1
    to: {reason: UpgradeBackupFailed, count: 1}
