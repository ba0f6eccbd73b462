description: A restore does not bring back a cluster that its owner is deleting.
tags: [restore, R4]
include: [_untouched.yaml]
settings: {restoreRetries: 3}
steps:
  - patch: etcdcluster/example
    with: {metadata: {finalizers: [example.com/hold]}}
  - delete: etcdcluster/example
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to:
      status:
        reason: "prepare seed failed: failed to get reference EtcdCluster(default/example): it is being deleted"
