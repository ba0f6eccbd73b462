description: A seed pod whose image cannot be pulled gets a warning at once, and fails the restore after 15 minutes.
tags: [restore, R25, RH1]
include: [_seeding.yaml]
steps:
  - status: pod/${objects('pods')[0].metadata.name}
    with:
      initContainerStatuses:
        - name: check-dns
          image: busybox
          imageID: ""
          ready: false
          restartCount: 0
          state: {waiting: {reason: ImagePullBackOff, message: no such image}}
  - expect: events
    to: {type: Warning, reason: SeedPending}
    cel: "self.message.endsWith('check-dns: ImagePullBackOff: no such image')"
  - advance: 14m
  - expect: etcdrestore/example
    to: {status: {phase: Seeding}}
  - expect: etcdrestore/example
    to:
      metadata: {finalizers: null}
      status:
        reason: "seed member failed: the pod was not ready within 15 min: check-dns: ImagePullBackOff: no such image"
    within: 2m
