description: Someone makes the cluster anew just before the restore deletes it. The newcomer survives.
tags: [restore, RH7]
include: [_restore.yaml]
steps:
  - hold: deletion
    when: {verb: delete, resource: etcdclusters}
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: {phase: Replacing}}
  - delete: etcdcluster/example
  - apply: fixtures/new-cluster.yaml
  - release: deletion
  - expect: etcdrestore/example
    to: {status: {succeeded: false, reason: cluster was replaced during restore}}
  - expect: etcdcluster/example
    to: {spec: {size: 1, paused: null}}
