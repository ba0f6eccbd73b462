description: On 4.15 the pod that OpenShift left at the update from 4.14 stays, and ours runs under another name.
tags: [upgrade-backup, U27]
include: [_from-4.15.yaml]
given: [fixtures/openshifts-pod.yaml]
steps:
  - patch: clusterversion/version
    with: {spec: {desiredUpdate: {version: 4.16.0}}}
  - expect: pod/understudy-cluster-backup
  - description: The usual name coming free starts no second backup.
    delete: pod/cluster-backup
  - pod: understudy-cluster-backup
    becomes: succeeded
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, status: "True"}]}}
  - absent: pod/cluster-backup
