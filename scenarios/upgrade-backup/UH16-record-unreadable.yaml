description: An Etcd object that cannot be read does not keep the backup from being taken.
tags: [upgrade-backup, UH16]
include: [_idle.yaml]
steps:
  - fault: error
    when: {verb: get, resource: etcds}
    times: 1000
  - status: clusterversion/version
    with: {conditions: [{type: ReleaseAccepted, status: "False", message: RecentBackup}]}
  - pod: cluster-backup
    becomes: succeeded
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, status: "True"}]}}
