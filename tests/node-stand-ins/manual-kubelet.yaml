description: Under a manual kubelet a pod waits for a step, which can fail it in an init container.
kubelet: manual
given:
  - apiVersion: v1
    kind: Pod
    metadata: {name: a}
    spec: {restartPolicy: Never, initContainers: [{name: fetch, image: app}], containers: [{name: main, image: app}]}
steps:
  - expect: pod/a
    to: {spec: {nodeName: null}, status: {phase: Pending}}
    for: 1s
  - {pod: a, becomes: failed, container: fetch}
  - expect: pod/a
    to:
      status:
        phase: Failed
        conditions: [{type: Initialized, status: "False"}]
        containerStatuses: [{name: main, state: {waiting: {reason: PodInitializing}}}]
