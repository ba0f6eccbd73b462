description: Each failure moves the backup on by one node, also across a restart, and round to the first again.
tags: [upgrade-backup, UH11]
include: [_pending.yaml]
settings: {backupPodRetryDelay: 1s}
x-fail: &fail {pod: cluster-backup, becomes: failed}
steps:
  - *fail
  - expect: pod/cluster-backup
    to: {spec: {nodeName: master-1}}
  - fault: crash
    when: {verb: delete, resource: pods}
  - *fail
  - expect: pod/cluster-backup
    to: {spec: {nodeName: master-2}}
  - *fail
  - expect: pod/cluster-backup
    to: {spec: {nodeName: master-0}}
