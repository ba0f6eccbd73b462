description: The pod cache never learns of a new member, and the member is not taken for dead.
tags: [restore, RH14]
include: [_running.yaml]
never:
  - {service: etcd, verb: remove-member}
  - {verb: delete}
steps:
  - freeze: pods
  - patch: etcdcluster/example
    with: {spec: {size: 4}}
  - expect: etcdcluster/example
    to: {status: {size: 4}}
    for: 5s
  - thaw: pods
  - expect: etcdcluster/example
    cel: size(self.status.members.ready) == 4
  - expect: pods
    count: 4
