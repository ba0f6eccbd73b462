description: Each failure moves the backup on by one node, also across a restart, and round to the first again.
tags: [upgrade-backup, UH11]
include: [_pending.yaml, _choice.yaml]
settings: {backupPodRetryDelay: 1s}
x-fail: &fail {pod: cluster-backup, becomes: failed}
x-next: &next {expect: pod/cluster-backup, to: {status: {phase: Pending}}}
steps:
  - *fail
  - *next
  - expect: requests
    when: {verb: create, resource: pods, cel: request.body.spec.nodeName == 'master-1'}
  - fault: crash
    when: {verb: delete, resource: pods}
  - *fail
  - *next
  - expect: requests
    when: {verb: create, resource: pods, cel: request.body.spec.nodeName == 'master-2'}
  - *fail
  - *next
  - expect: requests
    when: {verb: create, resource: pods, cel: request.body.spec.nodeName == 'master-0'}
