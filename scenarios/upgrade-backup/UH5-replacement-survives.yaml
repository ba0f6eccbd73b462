description: The failed pod is replaced just before our delete arrives, and the delete does not hit the replacement.
tags: [upgrade-backup, UH5]
include: [_pending.yaml]
settings: {backupPodRetryDelay: 1s}
steps:
  - hold: deletion
    when: {verb: delete, resource: pods}
  - pod: cluster-backup
    becomes: failed
  - expect: etcds/cluster
    to: {metadata: {annotations: {understudy.dev/last-failed-backup-node: master-0}}}
  - advance: 1s
  - delete: pod/cluster-backup
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: cluster-backup, annotations: "${first.metadata.annotations}"}
      spec: {nodeName: master-0, restartPolicy: Never, containers: [{name: cluster-backup, image: replacement}]}
  - release: deletion
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{message: 'Backup pod phase: "Pending"'}]}}
  - expect: pod/cluster-backup
    to: {metadata: {deletionTimestamp: null}, spec: {containers: [{image: replacement}]}}
