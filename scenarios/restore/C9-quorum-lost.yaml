description: With two of three members dead, and then all, the controller says so and changes nothing.
tags: [restore, C9]
include: [_running.yaml]
never:
  - {service: etcd, verb: write}
  - {verb: write, resource: pods}
x-lost: &lost {status: {phase: Running, conditions: [{type: Available, status: "False", reason: Quorum lost}]}}
steps:
  - stop: operator
  - pod: pods
    selector: etcd_node in (example-00original, example-01original)
    becomes: failed
  - start: operator
  - expect: etcdcluster/example
    to: *lost
    for: 3s
  - pod: example-02original
    becomes: failed
  - expect: etcdcluster/example
    to: *lost
    cel: "!has(self.status.members.ready)"
    for: 3s
