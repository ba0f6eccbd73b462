description: A namespace that is terminating already is only waited for, after the bucket step.
tags: [deletion, D26]
include: [_ready.yaml]
never:
  - {verb: delete, resource: namespaces}
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: pin, namespace: backup--shoot, finalizers: [example.com/pin]}}
  - delete: namespace/backup--shoot
  - delete: backupinfrastructure/shoot
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Processing, progress: 66}}}
  - expect: s3
    to: {buckets: {shoot: null}}
  - patch: backup--shoot/configmap/pin
    with: {metadata: {finalizers: null}}
  - absent: backupinfrastructure/shoot
    within: 40s
