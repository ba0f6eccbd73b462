description: A succeeded pod that an earlier upgrade left is deleted and replaced, and its result is never reported.
tags: [upgrade-backup, UH1]
include: [_required.yaml]
given:
  - apiVersion: v1
    kind: Pod
    metadata: {name: cluster-backup, annotations: {understudy.dev/upgrade-request: earlier}}
    spec: {nodeName: master-0, restartPolicy: Never, containers: [{name: cluster-backup, image: etcd}]}
    status: {phase: Succeeded}
always:
  - "!objects('clusteroperators').exists(o, o.?status.?conditions.orValue([]).exists(c, c.type == 'RecentBackup' && c.status == 'True'))"
steps:
  - expect: pod/cluster-backup
    to: {status: {phase: Pending}}
