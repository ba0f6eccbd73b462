description: The operator dies before and after it makes the first pod, and the cluster still gets exactly one.
tags: [restore, RH13]
include: [_cluster.yaml]
always:
  - size(objects('pods')) <= 1
steps:
  - fault: crash
    when: {verb: write, resource: etcdclusters/status}
  - fault: crash
    when: {verb: create, resource: pods}
  - apply: fixtures/new-cluster.yaml
  - expect: etcdcluster/example
    to: {status: {phase: Running, size: 1, conditions: [{type: Available, status: "True"}]}}
    within: 20s
