description: The cache shows a cluster as new long after it was. When its only pod is lost, no empty member takes over.
tags: [restore, RH14]
include: [_cluster.yaml]
steps:
  - hold: first-write
    when: {verb: write, resource: etcdclusters}
  - apply: fixtures/new-cluster.yaml
  - freeze: etcdclusters
  - release: first-write
  - expect: etcdcluster/example
    to: {status: {conditions: [{type: Available, status: "True"}]}}
  - delete: pods
    selector: etcd_cluster=example
  - expect: etcdcluster/example
    to: {status: {conditions: [{type: Available, reason: Quorum lost}]}}
  - absent: pods
    for: 3s
