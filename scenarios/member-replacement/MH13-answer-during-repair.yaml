description: A repair of a Service that races with the member's answer does not undo it.
tags: [member-replacement, MH13]
include: [_leaving.yaml]
steps:
  - {hold: repair, when: {verb: patch, resource: services}}
  - patch: service/db-dc-a-1
    with: {spec: {ports: [{name: cql, port: 1}]}}
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {scylla/decommissioned: "true"}}}
  - release: repair
  - absent: service/db-dc-a-1
  - {expect: scyllacluster/db, to: {status: {racks: {a: {members: 1, readyMembers: 1, conditions: null}}}}}
