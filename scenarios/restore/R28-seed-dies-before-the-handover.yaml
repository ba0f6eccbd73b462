description: A seed that dies after it was ready, while the cluster is still paused, is no success.
tags: [restore, R28]
include: [_seeding.yaml]
settings: {seedRetryDelay: 1s}
steps:
  - hold: last-look
    when: {verb: get, resource: etcdrestores, cel: "old.?status.?phase.orValue('') == 'Seeded'"}
  - pod: ${credentials.metadata.name}
    becomes: ready
  - expect: etcdrestore/example
    to: {status: {phase: Seeded}}
  - pod: ${credentials.metadata.name}
    becomes: failed
  - release: last-look
  - expect: etcdrestore/example
    to: {status: {phase: Seeding, seedAttempt: 2}}
  - expect: etcdcluster/example
    to: {spec: {paused: true}}
