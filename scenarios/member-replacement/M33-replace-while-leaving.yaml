description: A member that is leaving is not replaced, and the scale-down goes on.
tags: [member-replacement, M33]
include: [_leaving.yaml]
never:
  - {verb: create, resource: services}
  - {verb: patch, resource: services, cel: has(request.body.metadata.annotations)}
steps:
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {scylla/replace: ""}}}
  - {expect: events, to: {type: Warning, reason: ReplaceBlocked}, count: 1}
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {scylla/decommissioned: "true"}}}
  - absent: service/db-dc-a-1
  - expect: scyllacluster/db
    to: {status: {racks: {a: {members: 1, readyMembers: 1, conditions: null, replace_address_first_boot: null}}}}
