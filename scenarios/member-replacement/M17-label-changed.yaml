description: If the live read shows that the member no longer says that it left, nothing is deleted.
tags: [member-replacement, M17]
include: [_running.yaml]
never: [{verb: delete}]
steps:
  - {hold: recheck, when: {verb: get, resource: services, name: db-dc-a-2}}
  - apply: [fixtures/left-claim.yaml, fixtures/left-service.yaml]
  - patch: service/db-dc-a-2
    with: {metadata: {labels: {scylla/decommissioned: null}}}
  - release: recheck
  - {expect: pvc/data-db-dc-a-2, to: {metadata: {deletionTimestamp: null}}, for: 2s}
