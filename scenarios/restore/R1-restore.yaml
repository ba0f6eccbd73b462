description: A running cluster of three is replaced by one of the same name and size that holds the backup's data.
tags: [restore, R1]
include: [_restore.yaml]
settings: {controllers: [restore, etcd-cluster]}
given: [fixtures/members.yaml]
steps:
  - expect: etcd
    to: {clusters: {default/example: {data: empty}}}
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {metadata: {finalizers: null}, status: {phase: Completed, succeeded: true, reason: null}}
  - expect: etcdcluster/example
    to: {spec: {paused: false}, status: {size: 3, conditions: [{type: Available, status: "True"}]}}
    cel:
      - self.metadata.uid != original.metadata.uid
      - size(self.status.members.ready) == 3
  - expect: etcd
    to: {clusters: {default/example: {data: backup}}}
  - restart: operator
  - expect: requests
    when: {verb: write}
    count: 0
    for: 10s
