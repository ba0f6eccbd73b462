description: A pod that succeeded without saying where it wrote is approved with an empty directory.
tags: [upgrade-backup, U15]
include: [_pending.yaml]
steps:
  - stop: operator
  - pod: cluster-backup
    becomes: failed
  - delete: pod/cluster-backup
  - absent: pod/cluster-backup
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: cluster-backup, annotations: "${first.metadata.annotations}"}
      spec: {nodeName: master-0, restartPolicy: Never, containers: [{name: cluster-backup, image: etcd}]}
  - pod: cluster-backup
    becomes: succeeded
  - start: operator
  - expect: clusteroperator/etcd
    cel: self.status.conditions.exists(c, c.status == 'True' && c.?message.orValue('').contains('path  on node "master-0"'))
