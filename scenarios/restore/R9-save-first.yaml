description: The finalizer and a copy of the cluster are stored before anything is deleted.
tags: [restore, R9]
include: [_restore.yaml]
given: [fixtures/members.yaml]
steps:
  - patch: etcdcluster/example
    with: {metadata: {labels: {team: a}, annotations: {note: b}}}
  - hold: deletion
    when: {verb: delete}
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to:
      metadata: {finalizers: [understudy.dev/restore]}
      status:
        phase: Replacing
        savedCluster: {uid: "${original.metadata.uid}", labels: {team: a}, annotations: {note: b}, spec: {size: 3}}
  - expect: requests
    when: {verb: write, resource: etcdrestores/status}
    count: 1
  - expect: pods
    count: 3
  - release: deletion
  - expect: etcdrestore/example
    to: {status: {succeeded: true}}
