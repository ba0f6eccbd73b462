# A cluster `example` whose three members run, and which the controller has seen.
include: [_cluster.yaml]
given: [fixtures/cluster.yaml, fixtures/members.yaml]
steps:
  - expect: etcdcluster/example
    to: {status: {size: 3, conditions: [{type: Available, status: "True"}]}}
