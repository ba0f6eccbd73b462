description: A pod on a Node that is not ready stays terminating until the Node is back.
given:
  - {apiVersion: v1, kind: Node, metadata: {name: only}}
  - {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: c, image: app}]}}
steps:
  - status: node/only
    with: {conditions: [{type: Ready, status: Unknown}]}
  - delete: pod/a
  - expect: pod/a
    cel: has(self.metadata.deletionTimestamp)
    for: 1s
  - status: node/only
    with: {conditions: [{type: Ready, status: "True"}]}
  - absent: pod/a
