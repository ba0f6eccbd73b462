description: A claim that vanishes just before its delete counts as deleted.
tags: [member-replacement, M12]
include: [_running.yaml]
steps:
  - {hold: pruning, when: {verb: delete, resource: persistentvolumeclaims}}
  - apply: [fixtures/left-claim.yaml, fixtures/left-service.yaml]
  - delete: pvc/data-db-dc-a-2
  - absent: pvc/data-db-dc-a-2
  - release: pruning
  - absent: service/db-dc-a-2
  - {expect: events, to: {reason: DeletePersistentVolumeClaimFailed}, count: 0}
