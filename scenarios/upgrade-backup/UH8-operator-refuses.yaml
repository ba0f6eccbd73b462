description: A ClusterOperator that refuses every write does not keep the other condition from being written.
tags: [upgrade-backup, UH8, U23]
include: [_pending.yaml]
steps:
  - fault: error
    when: {verb: write, resource: clusteroperators}
    times: 1000
  - pod: cluster-backup
    becomes: succeeded
  - status: etcds/cluster
    with: {conditions: null}
  - expect: etcds/cluster
    to: {status: {conditions: [{type: UpgradeBackupControllerDegraded, status: "False"}]}}
  - expect: events
    namespace: default
    count: 1
    to: {type: Warning, reason: ClusterBackupControllerUpdatingStatus}
