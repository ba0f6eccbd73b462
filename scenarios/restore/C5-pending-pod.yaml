description: While a pod is pending the membership stands still, although the cluster is short and a member has died.
tags: [restore, C5]
include: [_running.yaml]
kubelet: manual
never:
  - {service: etcd, verb: remove-member}
steps:
  - patch: etcdcluster/example
    with: {spec: {size: 5}}
  - expect: pods
    count: 4
  - pod: example-00original
    becomes: failed
  - expect: etcd
    cel: size(self.clusters['default/example'].members) == 4
    for: 5s
