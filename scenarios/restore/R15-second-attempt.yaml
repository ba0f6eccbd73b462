description: A seed pod that ends is replaced once it is 30 seconds old, and two never exist at once.
tags: [restore, R15]
include: [_seeding.yaml]
always:
  - size(objects('pods').filter(p, has(p.spec.initContainers))) <= 1
never:
  - {verb: delete, resource: pods, cel: "old != null && has(old.spec.initContainers) && now() - timestamp(old.metadata.creationTimestamp) < duration('30s')"}
steps:
  - remember: pods
    as: first
  - pod: ${first[0].metadata.name}
    becomes: failed
  - expect: pods
    cel: self.metadata.name != first[0].metadata.name
    within: 35s
  - pod: ${objects('pods')[0].metadata.name}
    becomes: ready
  - expect: etcdrestore/example
    to: {status: {succeeded: true, seedAttempt: 2}}
