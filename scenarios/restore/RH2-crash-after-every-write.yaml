description: The operator dies after each write of a restore, and the cluster still comes back with its spec.
tags: [restore, RH2]
include: [_restore.yaml]
given: [fixtures/members.yaml]
steps:
  - fault: crash
    when: {verb: write, resource: etcdrestores}
    times: 6
  - fault: crash
    when: {verb: write, resource: etcdclusters}
    times: 3
  - fault: crash
    when: {verb: create, resource: pods}
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {metadata: {finalizers: null}, status: {succeeded: true}}
    within: 40s
  - expect: etcdcluster/example
    to: {spec: {size: 3, paused: false}}
