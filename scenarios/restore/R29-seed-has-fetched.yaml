description: A seed pod of version 0.1.0 that has its backup already is left to start, and completes the restore.
tags: [restore, R29]
include: [_seed-of-0.1.0.yaml]
never:
  - {verb: delete, resource: pods}
steps:
  - start: operator
  - pod: ${seed.metadata.name}
    becomes: ready
  - expect: etcdrestore/example
    to: {status: {succeeded: true, seedAttempt: 3}}
