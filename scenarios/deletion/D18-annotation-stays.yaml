description: If the annotation cannot be removed, the run is repeated after 15 s.
tags: [deletion, D18]
include: [_ready.yaml]
steps:
  - fault: error
    when: {verb: patch, resource: backupinfrastructures, cel: "has(request.body.metadata.annotations)"}
  - patch: backupinfrastructure/shoot
    with: {metadata: {annotations: {backupinfrastructure.garden.sapcloud.io/operation: reconcile}}}
  - expect: backupinfrastructure/shoot
    to: {metadata: {annotations: {backupinfrastructure.garden.sapcloud.io/operation: reconcile}}}
    for: 13s
  - expect: backupinfrastructure/shoot
    to: {metadata: {annotations: {backupinfrastructure.garden.sapcloud.io/operation: null}}}
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Reconcile, state: Succeeded, progress: 100}}}
    within: 20s
