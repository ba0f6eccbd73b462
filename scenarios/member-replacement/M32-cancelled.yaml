description: Removing the label while the claim is untouched cancels the replacement, and nothing is lost.
tags: [member-replacement, M32]
include: [_running.yaml]
steps:
  - {hold: first-delete, when: {verb: delete}}
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {scylla/replace: ""}}}
  - {expect: scyllacluster/db, cel: has(self.status.racks.a.replace_address_first_boot)}
  - stop: operator
  - {expect: pvc/data-db-dc-a-1, to: {metadata: {uid: "${oldClaim.metadata.uid}", deletionTimestamp: null}}}
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {scylla/replace: null}}}
  - start: operator
  - expect: scyllacluster/db
    to: {status: {racks: {a: {conditions: null, replace_address_first_boot: null}}}}
  - {expect: service/db-dc-a-1, to: {metadata: {annotations: null, labels: {scylla/replace: null}}}}
  - {expect: pvc/data-db-dc-a-1, to: {metadata: {uid: "${oldClaim.metadata.uid}", deletionTimestamp: null}}}
