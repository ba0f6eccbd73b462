description: A pod goes only on a given Node that it fits, and waits until there is one.
given:
  - {apiVersion: v1, kind: Node, metadata: {name: plain}}
  - {apiVersion: v1, kind: Node, metadata: {name: cordoned, labels: {disk: ssd}}, spec: {unschedulable: true}}
  - apiVersion: v1
    kind: Node
    metadata: {name: tainted, labels: {disk: ssd}}
    spec: {taints: [{key: reserved, effect: NoSchedule}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: picky}
    spec: &spec {nodeSelector: {disk: ssd}, containers: [{name: c, image: app}]}
  - apiVersion: v1
    kind: Pod
    metadata: {name: tolerant}
    spec: {<<: *spec, tolerations: [{key: reserved, operator: Exists}]}
steps:
  - expect: pod/tolerant
    to: {spec: {nodeName: tainted}}
  - expect: pod/picky
    to: {status: {conditions: [{type: PodScheduled, status: "False", reason: Unschedulable}]}}
  - patch: node/cordoned
    with: {spec: {unschedulable: false}}
  - expect: pod/picky
    to: {spec: {nodeName: cordoned}, status: {phase: Running}}
