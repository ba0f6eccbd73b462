description: A restore that is deleted while the old cluster is intact lets go, and leaves the cluster alone.
tags: [restore, R21]
include: [_untouched.yaml]
given: [fixtures/members.yaml]
steps:
  - hold: second-look
    when: {verb: get, resource: etcdrestores, cel: "old.?status.?phase.orValue('') == 'Replacing'"}
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: {phase: Replacing}}
  - delete: etcdrestore/example
  - release: second-look
  - absent: etcdrestore/example
