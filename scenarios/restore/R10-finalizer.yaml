description: The old cluster's finalizers are waited for, and it is deleted only once.
tags: [restore, R10]
include: [_restore.yaml]
steps:
  - patch: etcdcluster/example
    with: {metadata: {finalizers: [example.com/hold]}}
  - apply: fixtures/restore.yaml
  - expect: etcdcluster/example
    cel: has(self.metadata.deletionTimestamp) && self.metadata.uid == original.metadata.uid
    for: 3s
  - expect: requests
    when: {verb: delete}
    count: 1
  - patch: etcdcluster/example
    with: {metadata: {finalizers: null}}
  - expect: etcdrestore/example
    to: {status: {succeeded: true}}
