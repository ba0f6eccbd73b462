description: A cache that still shows the restore as new does not make it run again and wipe the restored cluster.
tags: [restore, RH4]
include: [_restore.yaml]
steps:
  - hold: first-write
    when: {verb: write, resource: etcdrestores}
  - apply: fixtures/restore.yaml
  - freeze: etcdrestores
  - release: first-write
  - expect: etcdrestore/example
    to: {metadata: {finalizers: null}, status: {succeeded: true}}
  - patch: etcdcluster/example
    with: {metadata: {labels: {wake: up}}}
  - expect: requests
    when: {verb: write}
    count: 0
    for: 3s
  - thaw: etcdrestores
  - expect: etcdcluster/example
    to: {metadata: {labels: {wake: up}}}
