description: A member whose pod has lost its labels still runs, and is not taken for dead.
tags: [restore, C8, RH14]
include: [_running.yaml]
never:
  - {service: etcd, verb: write}
steps:
  - patch: pod/example-01original
    with: {metadata: {labels: null}}
  - expect: etcdcluster/example
    cel: size(self.status.members.ready) == 3
    for: 3s
