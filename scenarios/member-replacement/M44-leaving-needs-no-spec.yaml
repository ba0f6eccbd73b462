description: A member that has left is taken out although the spec has become unusable.
tags: [member-replacement, M44]
include: [_leaving.yaml]
steps:
  - {patch: scyllacluster/db, with: {spec: {version: not a tag}}}
  - {expect: scyllacluster/db, cel: "self.status.?message.orValue('').contains('spec.version')"}
  - {patch: service/db-dc-a-1, with: {metadata: {labels: {scylla/decommissioned: "true"}}}}
  - absent: pvc/data-db-dc-a-1
  - absent: service/db-dc-a-1
  - {expect: scyllacluster/db, to: {status: {racks: {a: {members: 1, conditions: null}}}}}
