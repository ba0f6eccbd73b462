description: When the third seed pod ends the restore fails with the pod's last words, and keeps the pod.
tags: [restore, R16, RH1]
include: [_seeding.yaml]
settings: {seedRetryDelay: 1s}
x-next: &next {expect: pods, to: {status: {phase: Pending}}}
x-fail: &fail {pod: "${objects('pods')[0].metadata.name}", becomes: failed, message: snapshot missing hash}
steps:
  - *fail
  - *next
  - *fail
  - *next
  - *fail
  - expect: etcdrestore/example
    to: {metadata: {finalizers: null}, status: {phase: Failed, succeeded: false, seedAttempt: 3}}
    cel: self.status.reason.matches('^seed member failed:.*snapshot missing hash$')
  - expect: pods
    count: 1
    to: {status: {phase: Failed}}
  - expect: etcdcluster/example
    to: {spec: {paused: true}}
