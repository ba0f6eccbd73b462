description: An approved request is not backed up again when its pod is deleted, however many passes go by.
tags: [upgrade-backup, U16]
include: [_approved.yaml]
settings: {upgradeSyncPeriod: 1s}
steps:
  - delete: pod/cluster-backup
  - absent: pod/cluster-backup
    for: 5s
  - expect: requests
    when: {verb: write}
    count: 0
