description: While etcd is silent or refuses the change, no pod is made; the next reconcile after that goes on.
tags: [restore, C12]
include: [_running.yaml]
steps:
  - set: etcd
    with: {outage: silent}
  - patch: etcdcluster/example
    with: {spec: {size: 4}}
  - expect: pods
    count: 3
    for: 8s
  - fault: error
    when: {service: etcd, verb: add-member}
    times: 2
  - set: etcd
    with: {outage: null}
  - expect: etcdcluster/example
    cel: size(self.status.members.ready) == 4
    within: 20s
  - expect: requests
    when: {verb: create, resource: pods}
    count: 1
