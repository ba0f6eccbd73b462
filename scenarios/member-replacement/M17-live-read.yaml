description: If the live read no longer shows a member that has left, nothing is deleted.
tags: [member-replacement, M17]
cases:
  label-changed:
    meanwhile: {patch: service/db-dc-a-2, with: {metadata: {labels: {scylla/decommissioned: null}}}}
  service-gone:
    meanwhile: {delete: service/db-dc-a-2}
include: [_running.yaml]
never: [{verb: delete}]
steps:
  - {hold: recheck, when: {verb: get, resource: services, name: db-dc-a-2}}
  - apply: [fixtures/left-claim.yaml, fixtures/left-service.yaml]
  - ${case.meanwhile}
  - release: recheck
  - {expect: pvc/data-db-dc-a-2, to: {metadata: {deletionTimestamp: null}}, for: 2s}
