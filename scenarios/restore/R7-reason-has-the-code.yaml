description: A restore that gives up quotes the store's own error code, which the answer to a HEAD lacks.
tags: [restore, R7]
include: [_untouched.yaml]
settings: {restoreRetries: 6}
services:
  s3: {refuse: {head-object: ExpiredToken, get-object: ExpiredToken}}
explore:
  allow: [{target: etcdrestore/example, path: status.reason, reason: It quotes the last answer of the store.}]
steps:
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: {phase: Failed}}
  - expect: requests
    when: {verb: write, resource: etcdrestores/status, cel: "request.body.status.reason.contains('ExpiredToken')"}
