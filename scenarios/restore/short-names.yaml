description: Both short names lead to an EtcdCluster, although `etcd` is also the name of an OpenShift kind.
tags: [restore]
include: [_running.yaml]
steps:
  - {expect: etcd/example, to: {kind: EtcdCluster}, cel: "objects('etcd') == [self]"}
  - {expect: etcdclus/example, to: {kind: EtcdCluster}}
  - absent: etcd.operator.openshift.io/example
