description: When the write that says Seeding fails, the new cluster is recognised, not deleted and made again.
tags: [restore, RH4]
include: [_restore.yaml]
steps:
  - fault: crash-before
    when: {verb: write, resource: etcdrestores/status, cel: "request.body.status.?phase.orValue('') == 'Seeding'"}
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: {succeeded: true}}
  - expect: requests
    when: {verb: [create, delete], resource: etcdclusters}
    count: 2
