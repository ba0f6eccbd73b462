description: A member whose pod stays pending leaves again when the size is taken back.
tags: [restore, C19, C11]
include: [_running.yaml]
kubelet: manual
never:
  - {verb: delete, cel: "request.name.endsWith('original')"}
steps:
  - patch: etcdcluster/example
    with: {spec: {size: 4, pod: {nodeSelector: {disk: sdd}}}}
  - expect: pods
    count: 4
  - patch: etcdcluster/example
    with: {spec: {size: 3}}
  - expect: etcdcluster/example
    to: {status: {size: 3, members: {unready: null}}}
    cel: self.status.conditions.map(c, c.type) == ['Available']
  - expect: pods
    count: 3
