description: An edit between the saving of the cluster and its deletion is saved too, and reaches the new cluster.
tags: [restore, R10]
include: [_restore.yaml]
steps:
  - hold: deletion
    when: {verb: delete, resource: etcdclusters}
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: {phase: Replacing}}
  - patch: etcdcluster/example
    with: {spec: {size: 5}}
  - release: deletion
  - expect: etcdrestore/example
    to: {status: {succeeded: true, savedCluster: {spec: {size: 5}}}}
  - expect: etcdcluster/example
    to: {spec: {size: 5}}
