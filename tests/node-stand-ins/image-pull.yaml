description: A pod whose image cannot be pulled is pending, and that container has no ids.
kubelet: manual
given:
  - {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: main, image: "app:2"}, {name: side, image: quay.io/a/b}]}}
steps:
  - {pod: a, becomes: image-pull-failed, message: unauthorized}
  - expect: pod/a
    to:
      status:
        phase: Pending
        containerStatuses:
          - name: main
            imageID: ""
            containerID: null
            state: {waiting: {reason: ImagePullBackOff, message: 'Back-off pulling image "app:2": ErrImagePull: unauthorized'}}
    cel:
      - self.status.containerStatuses[1].imageID.matches('^quay.io/a/b@sha256:[0-9a-f]{64}$')
      - self.status.containerStatuses[1].containerID.matches('^containerd://[0-9a-f]{64}$')
  - {expect: events, to: {type: Warning, reason: Failed, message: 'Failed to pull image "app:2": unauthorized'}}
  - {pod: a, becomes: ready}
  - {expect: pod/a, to: {status: {phase: Running, containerStatuses: [{name: main, ready: true, restartCount: 0}]}}}
