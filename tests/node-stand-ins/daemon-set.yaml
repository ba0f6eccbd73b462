description: A DaemonSet gets a Node of the stand-in's own, which looks as a kubelet leaves one, and rolls out on it.
given:
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: agent}
    spec:
      selector: {matchLabels: {app: a}}
      template: {metadata: {labels: {app: a}}, spec: {nodeSelector: {disk: ssd}, containers: [{name: c, image: "app:1"}]}}
steps:
  - {expect: daemonset/agent, to: {status: {desiredNumberScheduled: 1, numberAvailable: 1}}}
  - expect: node/understudy-node-1
    to:
      metadata: {labels: {disk: ssd}}
      spec: {taints: null}
      status: {allocatable: {pods: "110"}, conditions: [{type: Ready, status: "True"}], addresses: [{type: InternalIP}]}
  - {patch: daemonset/agent, with: {spec: {template: {spec: {containers: [{name: c, image: "app:2"}]}}}}}
  - {expect: pods, to: {spec: {containers: [{image: "app:2"}]}, status: {phase: Running}}}
  - {expect: daemonset/agent, to: {status: {observedGeneration: 2, updatedNumberScheduled: 1, numberAvailable: 1}}}
