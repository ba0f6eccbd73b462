description: A pod that someone deletes is replaced once it is gone, and not believed if it exits with 0 on the way.
tags: [upgrade-backup, U21]
include: [_pending.yaml]
always:
  - "!objects('clusteroperators')[0].?status.?conditions.orValue([]).exists(c, c.type == 'RecentBackup' && c.status == 'True')"
steps:
  - patch: pod/cluster-backup
    with: {metadata: {finalizers: [example.com/hold]}}
  - delete: pod/cluster-backup
  - status: pod/cluster-backup
    with: {phase: Succeeded}
  - advance: 2s
  - patch: pod/cluster-backup
    with: {metadata: {finalizers: null}}
  - expect: pod/cluster-backup
    to: {spec: {nodeName: master-0}}
    cel: self.metadata.uid != first.metadata.uid
