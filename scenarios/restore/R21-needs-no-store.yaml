description: A restore is deleted, and its cluster made again, although the store's secret and the backup are gone.
tags: [restore, R21]
include: [_restore.yaml]
steps:
  - patch: etcdcluster/example
    with: {metadata: {finalizers: [example.com/hold]}}
  - apply: fixtures/restore.yaml
  - expect: etcdcluster/example
    cel: has(self.metadata.deletionTimestamp)
  - delete: secret/aws
  - set: s3
    with: {silent: true}
  - delete: etcdrestore/example
  - patch: etcdcluster/example
    with: {metadata: {finalizers: null}}
  - absent: etcdrestore/example
  - expect: etcdcluster/example
    to: {spec: {size: 3, paused: true}}
