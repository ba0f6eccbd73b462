description: A Service that has lost its rack label gets it back, and its replacement goes on.
tags: [member-replacement, M30]
include: [_running.yaml]
steps:
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {scylla/replace: "", scylla/rack: null}}}
  - {expect: service/db-dc-a-1, to: {metadata: {labels: {scylla/rack: a}}}}
  - {expect: service/db-dc-a-1, cel: self.metadata.uid != oldService.metadata.uid, within: 30s}
  - {expect: scyllacluster/db, to: {status: {racks: {a: {readyMembers: 2, conditions: null}}}}, within: 30s}
