description: The new cluster waits for the old one's last pod and last service.
tags: [restore, R11]
include: [_restore.yaml]
given: [fixtures/members.yaml]
steps:
  - patch: pod/example-01original
    with: {metadata: {finalizers: [example.com/hold]}}
  - patch: service/example
    with: {metadata: {finalizers: [example.com/hold]}}
  - apply: fixtures/restore.yaml
  - expect: pod/example-01original
    cel: has(self.metadata.deletionTimestamp)
  - absent: etcdcluster/example
    for: 3s
  - patch: pod/example-01original
    with: {metadata: {finalizers: null}}
  - absent: etcdcluster/example
    for: 3s
  - patch: service/example
    with: {metadata: {finalizers: null}}
  - expect: etcdrestore/example
    to: {status: {succeeded: true}}
