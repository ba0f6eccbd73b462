description: The successor gets the old address although the operator's watch never showed the entry.
tags: [member-replacement, MH7]
include: [_running.yaml]
steps:
  - freeze: scyllaclusters
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {scylla/replace: ""}}}
  - expect: requests
    when: {verb: create, resource: services, cel: "request.body.metadata.labels['scylla/replace'] == oldService.spec.clusterIP"}
    within: 30s
  - {expect: scyllacluster/db, to: {status: {racks: {a: {readyMembers: 2, conditions: null}}}}, within: 30s}
