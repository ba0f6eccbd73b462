description: A store that fails for a while only delays the restore.
tags: [restore, R7]
include: [_restore.yaml]
steps:
  - fault: error
    when: {service: s3}
    times: 8
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: {succeeded: true}}
  - expect: requests
    when: {service: s3}
    count: 9
