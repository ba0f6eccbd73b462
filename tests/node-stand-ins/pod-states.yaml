description: A pod starts by itself, stays in each state that a step gives it, and goes when it is deleted.
given:
  - apiVersion: v1
    kind: Pod
    metadata: {name: a}
    spec:
      restartPolicy: Never
      initContainers: [{name: fetch, image: app}]
      containers: [{name: main, image: app}, {name: side, image: app}]
steps:
  - expect: pod/a
    to:
      status:
        phase: Running
        conditions: [{type: Ready, status: "True"}]
        initContainerStatuses: [{name: fetch, state: {terminated: {exitCode: 0}}}]
    cel: self.status.podIP.startsWith('10.')
  - {pod: a, becomes: unready, container: side}
  - expect: pod/a
    to:
      status:
        conditions: [{type: Ready, status: "False"}]
        containerStatuses: [{name: main, ready: true}, {name: side, ready: false}]
    for: 1s
  - {pod: a, becomes: failed, message: disk full}
  - expect: pod/a
    to: {status: {phase: Failed, containerStatuses: [{name: main, state: {terminated: {exitCode: 1, message: disk full}}}]}}
  - delete: pod/a
  - absent: pod/a
