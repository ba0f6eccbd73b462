description: A claim that is made again between the recheck and the delete survives, and the next reconcile decides afresh.
tags: [member-replacement, MH3]
include: [_running.yaml]
steps:
  - {hold: pruning, when: {verb: delete, resource: persistentvolumeclaims}}
  - apply: [fixtures/left-claim.yaml, fixtures/left-service.yaml]
  - delete: pvc/data-db-dc-a-2
  - absent: pvc/data-db-dc-a-2
  - apply: fixtures/left-claim.yaml
  - patch: service/db-dc-a-2
    with: {metadata: {labels: {scylla/decommissioned: null}}}
  - release: pruning
  - {expect: pvc/data-db-dc-a-2, to: {metadata: {deletionTimestamp: null}}, for: 2s}
  - expect: service/db-dc-a-2
