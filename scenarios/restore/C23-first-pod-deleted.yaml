description: A first member that is deleted while it waits for its image is made again, but not one that has run.
tags: [restore, C23]
include: [_cluster.yaml]
kubelet: manual
steps:
  - apply: fixtures/new-cluster.yaml
  - expect: etcdcluster/example
    cel: size(self.status.members.unready) == 1
  - remember: pod/${objects('pods')[0].metadata.name}
    as: first
  - delete: pod/${first.metadata.name}
  - expect: pod/${first.metadata.name}
    cel: self.metadata.uid != first.metadata.uid
  - pod: ${first.metadata.name}
    becomes: ready
  - expect: etcdcluster/example
    to: {status: {conditions: [{type: Available, status: "True"}]}}
  - delete: pod/${first.metadata.name}
  - expect: etcdcluster/example
    to: {status: {conditions: [{type: Available, reason: Quorum lost}]}}
  - absent: pod/${first.metadata.name}
    for: 5s
