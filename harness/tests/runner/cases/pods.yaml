description: Pods turn ready by themselves, and stay as a step leaves them.
steps:
  - apply: pod.yaml
  - {expect: pod/p, to: {status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}}
  - {pod: p, becomes: unready}
  - {expect: pod/p, to: {status: {conditions: [{type: Ready, status: "False"}]}}, for: 1h}
  - {pod: p, becomes: succeeded}
  - {expect: pod/p, to: {status: {phase: Succeeded}}}
  - delete: pod/p
  - absent: pod/p
---
description: With a manual kubelet, only steps move pods.
kubelet: manual
given: [pod.yaml]
steps:
  - {expect: pod/p, to: {status: {phase: Pending}}, for: 1h}
  - {pod: p, becomes: ready}
  - {expect: pod/p, to: {status: {phase: Running}}}
  - {pod: p, becomes: failed, message: out of disk}
  - expect: pod/p
    to: {status: {phase: Failed, containerStatuses: [{state: {terminated: {message: out of disk}}}]}}
---
description: A step for a pod that does not exist fails.
x-fails: [pod/q does not exist]
given: [pod.yaml]
steps: [{pod: q, becomes: ready}, {expect: pod/p}]
---
description: The fake has no real kubelet.
x-skipped: [it needs a real kubelet]
kubelet: real
steps: [{absent: pod/p}]
