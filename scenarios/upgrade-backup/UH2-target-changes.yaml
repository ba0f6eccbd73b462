description: When the target changes, the old approval is withdrawn before the old pod is touched.
tags: [upgrade-backup, UH2]
include: [_approved.yaml]
never:
  - verb: write
    resource: pods
    cel: objects('clusteroperators')[0].status.conditions.exists(c, c.type == 'RecentBackup' && c.status == 'True')
steps:
  - patch: clusterversion/version
    with: {spec: {desiredUpdate: {image: "registry.example.com/release:4.10.3"}}}
  - expect: pod/cluster-backup
    cel: self.metadata.annotations != first.metadata.annotations
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, status: Unknown, reason: UpgradeBackupInProgress}]}}
