description: A DaemonSet replaces failed pods after ever longer waits, and the pod of a deleted Node goes after 40 s.
given:
  - {apiVersion: v1, kind: Node, metadata: {name: only}}
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: agent}
    spec:
      selector: {matchLabels: {app: a}}
      template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: app}]}}
steps:
  - &fail {pod: pods, selector: {app: a}, becomes: failed}
  - &replaced {expect: pods, to: {status: {phase: Running}}, within: 200ms}
  - *fail
  - {expect: pods, to: {status: {phase: Failed}}, for: 900ms}
  - *replaced
  - *fail
  - {expect: pods, to: {status: {phase: Failed}}, for: 1900ms}
  - *replaced
  - delete: node/only
  - {expect: daemonset/agent, to: {status: {desiredNumberScheduled: 0}}}
  - {expect: pods, count: 1, for: 39s}
  - {absent: pods, within: 2s}
