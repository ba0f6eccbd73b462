description: On a cluster with none of OpenShift's objects the controller only watches, until one appears.
tags: [upgrade-backup, U3]
settings: {controllers: [upgrade-backup]}
steps:
  - expect: requests
    when: {verb: [get, write]}
    count: 0
    for: 2s
  - apply: {apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: etcd}, spec: {}}
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, reason: ControllerStarted}]}}
