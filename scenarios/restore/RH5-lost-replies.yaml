description: The replies to the creation of the cluster and of the seed pod are lost, and neither is made twice.
tags: [restore, RH5]
include: [_restore.yaml]
steps:
  - fault: lost-reply
    when: {verb: create, resource: etcdclusters}
  - fault: lost-reply
    when: {verb: create, resource: pods}
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: {succeeded: true, seedAttempt: 1}}
  - expect: pods
    count: 1
