description: The cluster is unpaused once the seed pod is ready, not when it merely runs, and the restore ends there.
tags: [restore, R14]
include: [_seeding.yaml]
steps:
  - pod: ${objects('pods')[0].metadata.name}
    becomes: unready
  - expect: etcdcluster/example
    to: {spec: {paused: true}}
    for: 3s
  - pod: ${objects('pods')[0].metadata.name}
    becomes: ready
  - expect: etcdrestore/example
    to: {metadata: {finalizers: null}, status: {phase: Completed, succeeded: true, reason: null}}
  - expect: etcdcluster/example
    to: {spec: {size: 3, paused: false}}
  - expect: pods
    count: 1
