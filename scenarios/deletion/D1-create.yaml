description: A new object gets its finalizer, then a marked namespace, then a tagged bucket in the region of its Seed.
tags: [deletion, D1]
include: [_base.yaml]
steps:
  - apply: fixtures/shoot.yaml
  - expect: backupinfrastructure/shoot
    to:
      metadata: {finalizers: [gardener], annotations: {understudy.dev/bound-to: aws/ours}}
      status: {observedGeneration: 1, lastError: null, lastOperation: {type: Create, state: Succeeded, progress: 100}}
  - expect: namespace/backup--shoot
    to: {metadata: {labels: {garden.sapcloud.io/role: backup}, annotations: {understudy.dev/owner: default/shoot/ours}}}
  - expect: s3
    to:
      buckets:
        shoot:
          region: eu-west-1
          tags: {Name: shoot, kubernetes.io/cluster/shoot: "1", understudy.dev/owner: default/shoot/ours}
  - expect: requests
    when: {verb: patch, resource: backupinfrastructures, subresource: status, cel: "request.body.status.?lastOperation.?progress.orValue(0) == 1"}
    count: 1
  - expect: requests
    when: {verb: patch, resource: backupinfrastructures, subresource: status, cel: "request.body.status.?lastOperation.?progress.orValue(0) == 50"}
    count: 1
  - expect: requests
    when: {verb: patch, resource: backupinfrastructures, subresource: status, cel: "request.body.status.?lastOperation.?progress.orValue(0) == 100"}
    count: 1
  - expect: requests
    when: {verb: create, resource: events}
    count: 0
