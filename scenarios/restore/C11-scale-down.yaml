description: A cluster shrinks one member at a time, from the name that sorts last.
tags: [restore, C11]
include: [_running.yaml]
never:
  - {service: etcd, verb: remove-member, cel: "service('etcd').clusters['default/example'].members.exists(m, m > request.body.member)"}
steps:
  - patch: etcdcluster/example
    with: {spec: {size: 1}}
  - expect: etcdcluster/example
    cel: self.status.members.ready == ['example-00original'] && self.status.conditions.map(c, c.type) == ['Available']
  - expect: pods
    count: 1
  - expect: requests
    when: {verb: write, resource: etcdclusters/status, cel: "request.body.status.?conditions.orValue([]).exists(c, c.reason == 'Scaling down')"}
    count: 2
  - expect: events
    count: 2
    to: {reason: Member Removed}
