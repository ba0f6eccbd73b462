description: The old cluster's pods go with no grace period, and the new cluster waits for the last pod and service.
tags: [restore, R11]
include: [_restore.yaml]
never:
  - {verb: delete, resource: pods, cel: request.body.gracePeriodSeconds != 0}
  - {verb: delete, resource: persistentvolumeclaims}
steps:
  - patch: pod/example-01original
    with: {metadata: {finalizers: [example.com/hold]}}
  - patch: service/example
    with: {metadata: {finalizers: [example.com/hold]}}
  - apply: fixtures/restore.yaml
  - expect: pod/example-01original
    to: {metadata: {deletionGracePeriodSeconds: 0}}
  - absent: etcdcluster/example
    for: 3s
  - patch: pod/example-01original
    with: {metadata: {finalizers: null}}
  - absent: etcdcluster/example
    for: 3s
  - patch: service/example
    with: {metadata: {finalizers: null}}
  - expect: etcdrestore/example
    to: {status: {succeeded: true}}
