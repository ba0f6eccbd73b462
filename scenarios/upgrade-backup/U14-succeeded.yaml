description: The approval names the version, the directory, the node and the request, and the pod is kept.
tags: [upgrade-backup, U14]
include: [_approved.yaml]
never:
  - {verb: delete}
steps:
  - expect: clusteroperator/etcd
    to:
      status:
        conditions:
          - reason: UpgradeBackupSuccessful
            message: >-
              UpgradeBackup pre 4.9.1 located at path ${first.spec.containers[0].env[0].value} on node "master-0"
              (request ${first.metadata.annotations['understudy.dev/upgrade-request']})
