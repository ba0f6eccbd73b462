description: An Etcd object that refuses every write does not keep a finished backup from being reported.
tags: [upgrade-backup, UH8]
include: [_pending.yaml]
steps:
  - fault: error
    when: {verb: write, resource: etcds}
    times: 1000
  - status: etcds/cluster
    with: {conditions: null}
  - pod: cluster-backup
    becomes: succeeded
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, status: "True"}]}}
