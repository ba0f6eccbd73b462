description: A restore that is deleted before it has deleted the cluster gives the claims back.
tags: [restore, R27, R21]
include: [_untouched.yaml]
given: [fixtures/members.yaml, fixtures/claims.yaml]
steps:
  - hold: second-claim
    when: {verb: patch, resource: persistentvolumeclaims, name: example-02original}
  - apply: fixtures/restore.yaml
  - expect: persistentvolumeclaim/example-01original
    to: {metadata: {ownerReferences: null}}
  - delete: etcdrestore/example
  - release: second-claim
  - absent: etcdrestore/example
  - expect: persistentvolumeclaims
    count: 2
    to:
      metadata: {labels: {understudy.dev/kept-by: null}, ownerReferences: [{uid: "${original.metadata.uid}"}]}
