description: The unpause outlasts conflicts, and an edit made at the same moment survives it.
tags: [restore, RH6]
include: [_restore.yaml]
steps:
  - hold: unpause
    when: {verb: patch, resource: etcdclusters}
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: {phase: Seeded}}
  - patch: etcdcluster/example
    with: {spec: {size: 5}}
  - fault: conflict
    when: {verb: patch, resource: etcdclusters}
    times: 5
  - release: unpause
  - expect: etcdrestore/example
    to: {status: {succeeded: true}}
  - expect: etcdcluster/example
    to: {spec: {size: 5, paused: false}}
