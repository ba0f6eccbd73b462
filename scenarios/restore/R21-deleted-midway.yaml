description: A restore that is deleted after the old cluster is gone first makes the new one, so the spec is not lost.
tags: [restore, R21]
include: [_restore.yaml]
given: [fixtures/members.yaml]
never:
  - {verb: create, resource: pods}
steps:
  - patch: pod/example-00original
    with: {metadata: {finalizers: [example.com/hold]}}
  - apply: fixtures/restore.yaml
  - absent: etcdcluster/example
  - delete: etcdrestore/example
  - expect: etcdrestore/example
    for: 2s
  - patch: pod/example-00original
    with: {metadata: {finalizers: null}}
  - absent: etcdrestore/example
  - expect: etcdcluster/example
    to: {spec: {size: 3, paused: true}}
