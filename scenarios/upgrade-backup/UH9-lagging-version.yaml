description: The target changes unseen by the watch. The pod of the old request is not approved when it succeeds.
tags: [upgrade-backup, UH9]
include: [_pending.yaml]
always:
  - "!objects('clusteroperators')[0].?status.?conditions.orValue([]).exists(c, c.type == 'RecentBackup' && c.status == 'True')"
steps:
  - freeze: clusterversions
  - patch: clusterversion/version
    with: {spec: {desiredUpdate: {version: 4.10.3}}}
  - pod: cluster-backup
    becomes: succeeded
  - expect: pod/cluster-backup
    cel: self.metadata.annotations != first.metadata.annotations
