# A restore whose first seed pod is pending.
include: [_restore.yaml]
kubelet: manual
steps:
  - apply: fixtures/restore.yaml
  - expect: pods
    count: 1
    to: {spec: {initContainers: [{name: fetch-backup}]}}
  - remember: etcdrestore/example
    as: restore
  - remember: secret/${objects('pods')[0].metadata.name}
    as: credentials
