description: Once the old cluster is gone the restore never gives up, and the wait between tries stops at 82 seconds.
tags: [restore, R17]
include: [_restore.yaml]
always:
  - objects('etcdrestores').all(r, !r.?status.?reason.hasValue())
steps:
  - fault: error
    when: {verb: create, resource: etcdclusters}
    times: 25
  - apply: fixtures/restore.yaml
  - advance: 10m
  - expect: etcdrestore/example
    to: {status: {succeeded: true}}
    within: 7m
