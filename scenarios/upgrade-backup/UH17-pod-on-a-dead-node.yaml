description: A deleted pod that its node never ends is removed at the time limit, and another is made.
tags: [upgrade-backup, UH17]
include: [_pending.yaml]
settings: {upgradeSyncPeriod: 5m}
steps:
  - pod: cluster-backup
    becomes: ready
  - status: node/master-0
    with: {conditions: [{type: Ready, status: Unknown}]}
  - delete: pod/cluster-backup
  - advance: 10m
  - expect: pod/cluster-backup
    cel: self.metadata.uid != first.metadata.uid
    within: 11m
