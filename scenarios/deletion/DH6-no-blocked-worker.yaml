description: An object that waits for its namespace does not hold the only worker.
tags: [deletion, DH6]
include: [_ready.yaml]
settings: {controllers: [deletion], concurrentSyncs: 1}
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: pin, namespace: backup--shoot, finalizers: [example.com/pin]}}
  - delete: backupinfrastructure/shoot
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Processing, progress: 66}}}
  - apply: {apiVersion: garden.sapcloud.io/v1beta1, kind: BackupInfrastructure, metadata: {name: second}, spec: {seed: aws, shootUID: ours}}
  - expect: backupinfrastructure/second
    to: {status: {lastOperation: {type: Create, state: Succeeded, progress: 100}}}
    within: 2s
  - advance: 12s
  - expect: requests
    when: {verb: patch, resource: backupinfrastructures, subresource: status, name: shoot}
    count: 0
  - patch: backup--shoot/configmap/pin
    with: {metadata: {finalizers: null}}
  - absent: backupinfrastructure/shoot
    within: 40s
