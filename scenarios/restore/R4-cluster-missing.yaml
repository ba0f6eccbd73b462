description: Without its cluster, a restore is tried again 15 times in 164 seconds, and then fails.
tags: [restore, R4, RH1]
include: [_store.yaml]
settings: {controllers: [restore]}
steps:
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: null}
    for: 160s
  - expect: etcdrestore/example
    to:
      status:
        succeeded: false
        reason: "prepare seed failed: failed to get reference EtcdCluster(default/example): not found"
    within: 3m
  - expect: requests
    when: {verb: get, resource: etcdclusters}
    count: 16
