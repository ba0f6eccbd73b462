description: The annotation forces a run. A failure leaves it, and the success removes it.
tags: [deletion, D4]
include: [_ready.yaml]
steps:
  - set: s3
    with: {refuse: {get-tags: InternalError}}
  - patch: backupinfrastructure/shoot
    with: {metadata: {annotations: {backupinfrastructure.garden.sapcloud.io/operation: reconcile}}}
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Reconcile, state: Error, progress: 50}}}
    cel: self.metadata.annotations['backupinfrastructure.garden.sapcloud.io/operation'] == 'reconcile'
  - set: s3
    with: {refuse: null}
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Reconcile, state: Succeeded, progress: 100}}}
    within: 20s
  - expect: backupinfrastructure/shoot
    to: {metadata: {annotations: {backupinfrastructure.garden.sapcloud.io/operation: null}}}
