description: Another controller writes a condition between our read and our write. Both entries end up there.
tags: [upgrade-backup, UH4]
include: [_pending.yaml]
steps:
  - hold: approval
    when: {verb: write, resource: clusteroperators/status}
  - pod: cluster-backup
    becomes: succeeded
  - status: clusteroperator/etcd
    with:
      conditions: >-
        ${objects('clusteroperators')[0].status.conditions
        + [{'type': 'Upgradeable', 'status': 'True', 'reason': '', 'lastTransitionTime': '2021-01-01T00:00:00Z'}]}
  - release: approval
  - expect: clusteroperator/etcd
    to:
      status:
        versions: [{name: etcd}]
        conditions: [{type: Available}, {type: Upgradeable, reason: ""}, {type: RecentBackup, status: "True"}]
