description: If the live read finds no Service, the claim stays.
tags: [member-replacement, M17]
include: [_running.yaml]
never: [{verb: delete}]
steps:
  - {hold: recheck, when: {verb: get, resource: services, name: db-dc-a-2}}
  - apply: [fixtures/left-claim.yaml, fixtures/left-service.yaml]
  - delete: service/db-dc-a-2
  - release: recheck
  - {expect: pvc/data-db-dc-a-2, to: {metadata: {deletionTimestamp: null}}, for: 2s}
