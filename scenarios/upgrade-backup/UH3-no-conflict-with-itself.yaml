description: The first pass writes the condition twice, and each write finds the version that it expects.
tags: [upgrade-backup, UH3]
include: [_pending.yaml]
steps:
  - expect: requests
    when: {verb: write, subresource: status, cel: old.metadata.resourceVersion != request.body.metadata.resourceVersion}
    count: 0
  - expect: requests
    when: {verb: write, resource: clusteroperators/status}
    count: 3
