description: When a successor is itself replaced before it was ready, the next one still gets the first address.
tags: [member-replacement, M20]
include: [_successor.yaml]
never: [{verb: create, resource: services, cel: "request.body.metadata.labels['scylla/replace'] != '192.0.2.7'"}]
steps:
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {scylla/replace: ""}}}
  - {expect: service/db-dc-a-1, cel: self.metadata.uid != oldService.metadata.uid, within: 30s}
  - {expect: scyllacluster/db, to: {status: {racks: {a: {readyMembers: 2, conditions: null}}}}, within: 30s}
