description: A download that breaks off is tried again, and the cluster is left alone until one is whole.
tags: [restore, R7]
include: [_restore.yaml]
services:
  s3: {breakAfter: 2000}
steps:
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: null}
    for: 2s
  - set: s3
    with: {breakAfter: null}
  - expect: etcdrestore/example
    to: {status: {succeeded: true, backup: {size: 5152}}}
