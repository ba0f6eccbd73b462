description: The pod of a member that never started is made again under the same name; the member is not removed.
tags: [restore, RH12]
include: [_running.yaml]
kubelet: manual
never:
  - {service: etcd, verb: remove-member}
steps:
  - patch: etcdcluster/example
    with: {spec: {size: 4}}
  - expect: pods
    count: 4
  - remember: pod/${objects('pods')[3].metadata.name}
    as: first
  - pod: ${first.metadata.name}
    becomes: failed
  - expect: pod/${first.metadata.name}
    cel: self.metadata.uid != first.metadata.uid
  - pod: ${first.metadata.name}
    becomes: ready
  - expect: etcdcluster/example
    cel: size(self.status.members.ready) == 4
