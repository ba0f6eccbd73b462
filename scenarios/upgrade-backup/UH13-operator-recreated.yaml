description: A ClusterOperator that is made anew gets its approval back from the pod, with no second backup.
tags: [upgrade-backup, UH13]
include: [_approved.yaml]
never:
  - {verb: delete}
steps:
  - delete: clusteroperator/etcd
  - apply: {apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: etcd}, spec: {}}
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, status: "True"}]}}
  - expect: pod/cluster-backup
    to: {metadata: {uid: "${first.metadata.uid}"}}
