description: A restore that is deleted before the operator gets to read it changes nothing.
tags: [restore, R2]
include: [_untouched.yaml]
steps:
  - hold: look
    when: {verb: get, resource: etcdrestores}
  - apply: fixtures/restore.yaml
  - delete: etcdrestore/example
  - release: look
  - expect: requests
    when: {verb: write}
    count: 0
    for: 2s
