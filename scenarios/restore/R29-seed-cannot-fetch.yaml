description: A seed pod of version 0.1.0 has no login and fails. Even on the last attempt, one with a login follows it.
tags: [restore, R29]
include: [_seed-of-0.1.0.yaml]
steps:
  - start: operator
  - pod: ${seed.metadata.name}
    becomes: failed
    container: fetch-backup
  - expect: pods
    to: {metadata: {annotations: {etcd.version: 3.2.13}}, spec: {initContainers: [{env: [{name: BACKUP_LOGIN}]}]}}
  - pod: ${objects('pods')[0].metadata.name}
    becomes: ready
  - expect: etcdrestore/example
    to: {status: {succeeded: true, seedAttempt: 4}}
