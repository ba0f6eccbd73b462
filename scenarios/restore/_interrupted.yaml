# A restore that has proven its backup, and whose operator stopped before it could delete the cluster.
include: [_restore.yaml]
steps:
  - fault: error
    when: {verb: delete, resource: etcdclusters}
    times: 1000
  - apply: fixtures/restore.yaml
  - expect: requests
    when: {verb: delete, resource: etcdclusters}
  - stop: operator
