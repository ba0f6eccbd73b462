description: After a fault, the last step expects a size that nobody asked for.
tags: [C2]
include: _cluster.yaml
steps:
  - fault: error
    when: {verb: create, resource: pods}
  - patch: etcdcluster/example
    with: {spec: {size: 3}}
  - expect: pods
    count: 3
    within: 1m
  - expect: etcdcluster/example
    to: {status: {size: 5}}
