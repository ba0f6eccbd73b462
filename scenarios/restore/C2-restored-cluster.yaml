description: A cluster that a restore made goes straight to Running, and gets no empty member although it is not paused.
tags: [restore, C2]
include: [_cluster.yaml]
always:
  - objects('etcdclusters').all(c, c.?status.?phase.orValue('Running') == 'Running')
steps:
  - apply:
      apiVersion: etcd.database.coreos.com/v1beta2
      kind: EtcdCluster
      metadata: {name: example, annotations: {understudy.dev/restored-by: some-restore}}
      spec: {size: 3}
  - expect: etcdcluster/example
    to: {status: {phase: Running}}
  - absent: pods
    for: 5s
