description: A seed pod that the API server refuses gets a warning, and the restore goes on once the spec is mended.
tags: [restore, R17]
include: [_restore.yaml]
steps:
  - patch: etcdcluster/example
    with: {spec: {pod: {labels: {team: not a label value}}}}
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: {phase: Seeding, reason: null}}
  - expect: events
    to: {type: Warning, reason: WriteRefused, involvedObject: {kind: EtcdRestore}}
    cel: self.message.contains('metadata.labels')
  - patch: etcdcluster/example
    with: {spec: {pod: {labels: {team: a}}}}
  - expect: etcdrestore/example
    to: {status: {succeeded: true}}
