description: Edited ports and labels are put back, and the address, the marks and other people's labels stay.
tags: [member-replacement, M4]
include: [_running.yaml]
steps:
  - patch: service/db-dc-a-1
    with:
      metadata: {labels: {scylla/cluster: null, scylla/node-maintenance: "", team: blue}}
      spec: {ports: [{name: cql, port: 1}]}
  - expect: service/db-dc-a-1
    to: {metadata: {labels: {scylla/cluster: db, scylla/node-maintenance: "", team: blue}}}
    cel: self.spec == oldService.spec
  - {expect: events, to: {reason: ServiceUpdated, involvedObject: {name: db-dc-a-1}}, count: 1}
