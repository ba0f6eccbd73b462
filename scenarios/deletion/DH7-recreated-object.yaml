description: A status write meant for one object does not land on its successor of the same name.
tags: [deletion, DH7]
include: [_base.yaml]
steps:
  - hold: parked
    when: {verb: patch, resource: backupinfrastructures, subresource: status}
  - apply: {apiVersion: garden.sapcloud.io/v1beta1, kind: BackupInfrastructure, metadata: {name: shoot}, spec: {seed: aws, shootUID: first}}
  - patch: backupinfrastructure/shoot
    with: {metadata: {finalizers: null}}
  - delete: backupinfrastructure/shoot
  - apply: fixtures/shoot.yaml
  - release: parked
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded, progress: 100}}}
    within: 20s
  - expect: namespace/backup--shoot
    to: {metadata: {annotations: {understudy.dev/owner: default/shoot/ours}}}
