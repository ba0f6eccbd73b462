description: OpenShift's own controller runs the pod and approves the upgrade. We overwrite none of its reports.
tags: [upgrade-backup, U26]
include: [_required.yaml]
given:
  - fixtures/openshifts-pod.yaml
  - apiVersion: config.openshift.io/v1
    kind: ClusterOperator
    metadata: {name: etcd}
    spec: {}
    status: {conditions: [{type: RecentBackup, status: Unknown, reason: UpgradeBackupInProgress, message: 'Backup pod phase: "Running"'}]}
never:
  - {verb: write, resource: clusteroperators/status}
steps:
  - expect: events
    to: {reason: BackupPodNotOurs}
  - status: clusteroperator/etcd
    with: &approved {conditions: [{type: RecentBackup, status: "True", reason: UpgradeBackupSuccessful, message: UpgradeBackup for 4.9.1 is on master-0}]}
  - status: clusterversion/version
    with: {conditions: [{type: ReleaseAccepted, status: "True"}]}
  - expect: clusteroperator/etcd
    to: {status: *approved}
    for: 2s
