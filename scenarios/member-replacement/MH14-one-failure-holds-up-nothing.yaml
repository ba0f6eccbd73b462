description: A member that cannot be pruned does not keep the same pass from making a needed Service.
tags: [member-replacement, MH14]
include: [_running.yaml]
steps:
  - stop: operator
  - apply: [fixtures/left-claim.yaml, fixtures/left-service.yaml]
  - delete: service/db-client
  - {fault: error, when: {verb: delete, resource: persistentvolumeclaims}}
  - {hold: retry, when: {verb: delete, resource: persistentvolumeclaims, skip: 1}}
  - start: operator
  - expect: service/db-client
  - release: retry
  - absent: service/db-dc-a-2
