description: A namespace that stays terminating fails the run in the same way.
tags: [deletion, D8]
include: [_ready.yaml]
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: pin, namespace: backup--shoot, finalizers: [example.com/pin]}}
  - delete: namespace/backup--shoot
  - patch: backupinfrastructure/shoot
    with: {metadata: {annotations: {backupinfrastructure.garden.sapcloud.io/operation: reconcile}}}
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Reconcile, state: Error, progress: 1}}}
    cel: self.status.lastError.description.contains('terminating')
    within: 35s
  - expect: requests
    when: {service: s3}
    count: 0
  - patch: backup--shoot/configmap/pin
    with: {metadata: {finalizers: null}}
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Reconcile, state: Succeeded, progress: 100}}}
    within: 60s
  - expect: namespace/backup--shoot
    to: {metadata: {deletionTimestamp: null}}
