description: A crash-looping container is restarted after ever longer waits, until a step ends the loop.
given:
  - apiVersion: v1
    kind: Pod
    metadata: {name: a}
    spec:
      initContainers: [{name: fetch, image: app}]
      containers: [{name: main, image: app}, {name: side, image: app}]
steps:
  - {remember: pod/a, as: healthy}
  - {pod: a, becomes: crash-looping, message: bad config}
  - expect: pod/a
    to:
      status:
        phase: Running
        conditions: [{type: Ready, status: "False", message: "containers with unready status: [main]"}]
        containerStatuses:
          - name: main
            ready: false
            restartCount: 1
            state: {waiting: {reason: CrashLoopBackOff}}
            lastState: {terminated: {exitCode: 1, reason: Error, message: bad config}}
          - {name: side, ready: true, restartCount: 0}
    cel:
      - self.status.containerStatuses[0].containerID != healthy.status.containerStatuses[0].containerID
      - self.status.containerStatuses[1].containerID == healthy.status.containerStatuses[1].containerID
  - {expect: events, to: {type: Warning, reason: BackOff, involvedObject: {name: a}}, count: 1}
  - advance: 30s
  - expect: pod/a
    to: {status: {containerStatuses: [{name: main, restartCount: 3, lastState: {terminated: {message: bad config}}}]}}
    cel: self.status.containerStatuses[0].state.waiting.message.startsWith('back-off 40s ')
  - {pod: a, becomes: ready}
  - expect: pod/a
    to: {status: {containerStatuses: [{name: main, ready: true, restartCount: 4, lastState: {terminated: {exitCode: 1}}}]}}
    for: 15s
  - {pod: a, becomes: crash-looping, container: fetch}
  - expect: pod/a
    to:
      status:
        phase: Pending
        conditions: [{type: Initialized, status: "False"}]
        containerStatuses: [{name: main, state: {waiting: {reason: PodInitializing}}}]
