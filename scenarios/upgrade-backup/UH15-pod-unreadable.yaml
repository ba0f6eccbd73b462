description: The approval of another request is withdrawn although the pod cannot be read.
tags: [upgrade-backup, UH15]
include: [_approved.yaml]
steps:
  - fault: error
    when: {verb: get, resource: pods}
    times: 1000
  - patch: clusterversion/version
    with: {spec: {desiredUpdate: {version: 4.10.3}}}
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, status: Unknown}]}}
  - expect: etcds/cluster
    to: {status: {conditions: [{type: UpgradeBackupControllerDegraded, status: "True"}]}}
