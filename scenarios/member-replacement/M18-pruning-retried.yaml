description: When the live read and then the claim's delete fail, the Service stays as the reminder to try again.
tags: [member-replacement, M18]
include: [_running.yaml]
never: [{verb: delete, resource: services, cel: "objects('pvc').exists(c, c.metadata.name == 'data-db-dc-a-2' && !has(c.metadata.deletionTimestamp))"}]
steps:
  - {fault: error, when: {verb: get, resource: services, name: db-dc-a-2}}
  - {fault: error, when: {verb: delete, resource: persistentvolumeclaims}}
  - apply: [fixtures/left-claim.yaml, fixtures/left-service.yaml]
  - absent: service/db-dc-a-2
  - absent: pvc/data-db-dc-a-2
  - {expect: events, to: {type: Warning, reason: DeletePersistentVolumeClaimFailed}, count: 1}
