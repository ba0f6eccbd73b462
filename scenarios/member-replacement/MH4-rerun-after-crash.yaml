description: An operator that dies before it deletes the Service leaves the new claim alone when it comes back.
tags: [member-replacement, MH4]
include: [_running.yaml]
steps:
  - {hold: swap, when: {verb: delete, resource: services}}
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {scylla/replace: ""}}}
  - {expect: pvc/data-db-dc-a-1, cel: self.metadata.uid != oldClaim.metadata.uid, within: 30s}
  - {remember: pvc/data-db-dc-a-1, as: newClaim}
  - restart: operator
  - {expect: scyllacluster/db, to: {status: {racks: {a: {readyMembers: 2, conditions: null}}}}, within: 30s}
  - {expect: pvc/data-db-dc-a-1, to: {metadata: {uid: "${newClaim.metadata.uid}", deletionTimestamp: null}}}
