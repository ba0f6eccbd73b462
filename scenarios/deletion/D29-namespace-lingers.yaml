description: A namespace that lingers for 900 s fails the run, and a new wait begins.
tags: [deletion, D29]
include: [_ready.yaml]
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: pin, namespace: backup--shoot, finalizers: [example.com/pin]}}
  - delete: backupinfrastructure/shoot
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Processing, progress: 66}}}
    for: 898s
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Error, progress: 66}}}
    within: 5s
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Processing, progress: 66}}}
    within: 16s
  - patch: backup--shoot/configmap/pin
    with: {metadata: {finalizers: null}}
  - absent: backupinfrastructure/shoot
    within: 30s
