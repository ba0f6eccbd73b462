description: The cluster controller sees the new cluster, unpaused by hand, before the seed pod exists, and adds nothing.
tags: [restore, RH9]
include: [_store.yaml]
settings: {controllers: [restore, etcd-cluster]}
given: [fixtures/cluster.yaml]
steps:
  - hold: seed
    when: {verb: create, resource: pods}
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: {phase: Seeding}}
  - patch: etcdcluster/example
    with: {spec: {size: 1, paused: false}}
  - expect: etcdcluster/example
    to: {status: {phase: Running, controlPaused: null}}
  - absent: pods
    for: 3s
  - release: seed
  - expect: etcdrestore/example
    to: {status: {succeeded: true}}
  - expect: etcd
    to: {clusters: {default/example: {data: backup}}}
