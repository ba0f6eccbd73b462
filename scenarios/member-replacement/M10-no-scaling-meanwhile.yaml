description: While a member is leaving, no rack is scaled and nobody else is asked, however long it takes.
tags: [member-replacement, M10]
include: [_leaving.yaml]
never: [{verb: patch, resource: statefulsets}, {verb: delete}]
steps:
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [{name: a, members: 3, storage: {capacity: 1Gi}}]}}}
  - expect: scyllacluster/db
    to: {status: {observedGeneration: 3, racks: {a: {members: 2, conditions: [{type: MemberDecommissioning}]}}}}
    for: 1h
