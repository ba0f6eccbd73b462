description: The reply to the create is lost and the pod watch lags. There is one pod, and no failure is reported.
tags: [upgrade-backup, UH6]
include: [_idle.yaml]
steps:
  - freeze: pods
  - fault: lost-reply
    when: {verb: create, resource: pods}
  - status: clusterversion/version
    with: {conditions: [{type: ReleaseAccepted, status: "False", message: RecentBackup}]}
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{message: 'Backup pod phase: "Pending"'}]}}
  - expect: requests
    when: {verb: create, resource: pods}
    count: 1
  - expect: requests
    when: {verb: write, resource: etcds}
    count: 0
