description: Clusters that cannot be decoded or named are told why, and do not keep a sound one from running.
tags: [restore, C13]
include: [_cluster.yaml]
x-cluster: &cluster {apiVersion: etcd.database.coreos.com/v1beta2, kind: EtcdCluster}
given:
  - {<<: *cluster, metadata: {name: broken}, spec: {size: 1, pod: {etcdEnv: [{name: 1}]}}}
  - {<<: *cluster, metadata: {name: dotted.name}, spec: {size: 1}}
  - {<<: *cluster, metadata: {name: empty}, spec: {}}
  - fixtures/new-cluster.yaml
steps:
  - expect: etcdcluster/broken
    cel: self.status.reason.startsWith('spec.pod.etcdEnv[0].name')
  - expect: etcdcluster/dotted.name
    cel: self.status.reason.startsWith('metadata.name')
  - expect: etcdcluster/empty
    cel: self.status.reason.startsWith('spec.size')
  - expect: events
    count: 3
    to: {type: Warning, reason: InvalidSpec}
  - expect: etcdcluster/example
    to: {status: {conditions: [{type: Available, status: "True"}]}}
