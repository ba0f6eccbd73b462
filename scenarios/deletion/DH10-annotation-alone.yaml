description: The annotation is noticed although it does not raise the generation.
tags: [deletion, DH10]
include: [_ready.yaml]
steps:
  - patch: backupinfrastructure/shoot
    with: {metadata: {annotations: {backupinfrastructure.garden.sapcloud.io/operation: reconcile}}}
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Reconcile, state: Succeeded, progress: 100}, observedGeneration: 1}}
    cel: self.metadata.generation == 1
  - expect: backupinfrastructure/shoot
    to: {metadata: {annotations: {backupinfrastructure.garden.sapcloud.io/operation: null}}}
