description: A restore that is deleted once its seed is ready first unpauses the cluster.
tags: [restore, R21]
include: [_restore.yaml]
steps:
  - hold: last-look
    when: {verb: get, resource: etcdrestores, cel: "old.?status.?phase.orValue('') == 'Seeded'"}
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: {phase: Seeded}}
  - delete: etcdrestore/example
  - release: last-look
  - absent: etcdrestore/example
  - expect: etcdcluster/example
    to: {spec: {paused: false}}
