description: A restore that version 0.1.0 left in Seeded unpauses the cluster and completes, with no need of the store.
tags: [restore, R29]
include: [_seed-of-0.1.0.yaml]
steps:
  - pod: ${seed.metadata.name}
    becomes: ready
  - status: etcdrestore/example
    with: {phase: Seeded}
  - delete: secret/aws
  - start: operator
  - expect: etcdrestore/example
    to: {metadata: {finalizers: null}, status: {succeeded: true}}
  - expect: etcdcluster/example
    to: {spec: {paused: false}}
