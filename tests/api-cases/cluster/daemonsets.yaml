# DaemonSets. Each case has Nodes of its own, which it selects by a label and frees of the server's taint.

- name: a-pod-for-each-node-that-fits
  why: A Node that is selected and whose taints are tolerated gets a pod that is tied to it, and the status counts it.
  steps:
    - &node1 {post: /api/v1/nodes, body: {metadata: {name: $ns-1, labels: {pool: $ns}}}, quiet: true}
    - &open1 {patch: &one /api/v1/nodes/$ns-1, body: {spec: {taints: null}}, quiet: true}
    - &node2 {<<: *node1, set: {metadata.name: $ns-2}}
    - &set
      post: /apis/apps/v1/namespaces/$ns/daemonsets
      body:
        metadata: {name: agent}
        spec:
          selector: {matchLabels: {app: a}}
          template: {metadata: {labels: {app: a}}, spec: {nodeSelector: {pool: $ns}, containers: [{name: c, image: "app:1"}]}}
      quiet: true
    - &placed {get: &agent /apis/apps/v1/namespaces/$ns/daemonsets/agent, until: {status.currentNumberScheduled: 1}, pick: [status]}
    - get: &pods /api/v1/namespaces/$ns/pods
      save: first
      pick: [items.*.metadata.generateName, items.*.metadata.ownerReferences, items.*.metadata.labels.pod-template-generation, items.*.spec.affinity, items.*.spec.tolerations]
    - &ready
      patch: /api/v1/namespaces/$ns/pods/${first.items.0.metadata.name}/status
      body: {status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}
      quiet: true
    - &available {get: *agent, until: {status.numberAvailable: 1}, pick: [status]}
    - &open2 {<<: *open1, patch: /api/v1/nodes/$ns-2}
    - &both {get: *agent, until: {status.currentNumberScheduled: 2}, pick: [status]}
    - {get: &revisions /apis/apps/v1/namespaces/$ns/controllerrevisions, pick: [items.*.revision, items.*.metadata.annotations, items.*.metadata.ownerReferences, items.0.data.spec.template.$patch]}

# The real controller overlooks a change to a Node on which its pod is not bound, so the set is edited to wake it.
- name: taints-and-labels-take-a-pod-away
  why: NoSchedule leaves a pod as misscheduled. NoExecute removes it, and so does the loss of the selected label.
  steps:
    - *node1
    - *open1
    - *set
    - *placed
    - {patch: *one, body: {spec: {taints: [{key: a, effect: NoSchedule}]}}, quiet: true}
    - {patch: *agent, body: {spec: {minReadySeconds: 1}}, quiet: true}
    - {get: *agent, until: {status.numberMisscheduled: 1, status.observedGeneration: 2}, pick: [status]}
    - {patch: *one, body: {spec: {taints: [{key: a, effect: NoExecute}]}}, quiet: true}
    - {patch: *agent, body: {spec: {minReadySeconds: 0}}, quiet: true}
    - &none {get: *pods, until: {items: []}, pick: [items]}
    - *open1
    - *placed
    - {patch: *one, body: {metadata: {labels: null}}, quiet: true}
    - {patch: *agent, body: {spec: {minReadySeconds: 1}}, quiet: true}
    - *none

- name: a-rolling-update-replaces-one-pod-at-a-time
  why: With two available pods, a new template replaces one, and the other waits until the new one is available.
  steps:
    - *node1
    - *open1
    - *node2
    - *open2
    - *set
    - *both
    - &list {get: *pods, save: first, quiet: true}
    - *ready
    - {<<: *ready, patch: "/api/v1/namespaces/$ns/pods/${first.items.1.metadata.name}/status"}
    - {get: *agent, until: {status.numberAvailable: 2}, pick: [status]}
    - &upgrade {patch: *agent, type: strategic, body: {spec: {template: {spec: {containers: [{name: c, image: "app:2"}]}}}}, quiet: true}
    - {get: *agent, until: {status.observedGeneration: 2, status.updatedNumberScheduled: 1, status.currentNumberScheduled: 2}, pick: [status]}
    - &new {get: "/api/v1/namespaces/$ns/pods?labelSelector=pod-template-generation=2", save: first, until: {items.*.spec.containers.0.image: ["app:2"]}, pick: &images [items.*.spec.containers.0.image]}
    - *ready
    - {get: *agent, until: {status.updatedNumberScheduled: 2, status.numberAvailable: 1}, pick: [status]}

- name: a-surge-keeps-the-old-pod-until-the-new-one-is-available
  why: With maxSurge a Node has two pods for a while, and a history limit of 0 then drops the old revision.
  steps:
    - *node1
    - *open1
    - {<<: *set, set: {spec.revisionHistoryLimit: 0, spec.updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}}}
    - *placed
    - *list
    - *ready
    - *available
    - *upgrade
    - *new
    - {get: *pods, pick: [items.*.metadata.labels.app]}
    - *ready
    - {get: *pods, until: {items.*.spec.containers.0.image: ["app:2"]}, pick: *images}
    - {get: *revisions, until: {items.*.revision: [2]}, pick: [items.*.revision]}

- name: on-delete-waits-for-the-user
  why: Under OnDelete an outdated pod stays, and its successor has the new template.
  steps:
    - *node1
    - *open1
    - {<<: *set, set: {spec.updateStrategy: {type: OnDelete}}}
    - *placed
    - *upgrade
    - {get: *agent, until: {status.observedGeneration: 2}, pick: [status]}
    - {get: *pods, pick: *images}
    - {delete: *pods, quiet: true}
    - *new

- name: a-failed-daemon-pod-is-replaced-with-a-warning
  why: A failed pod is deleted and made again, and an Event says so.
  steps:
    - *node1
    - *open1
    - *set
    - *placed
    - *list
    - {<<: *ready, body: {status: {phase: Failed}}}
    - get: /api/v1/namespaces/$ns/events?fieldSelector=type=Warning
      until: {items.0.reason: FailedDaemonPod}
      pick: [items.0.message, items.0.source, items.0.involvedObject.kind]
    - {get: *pods, until: {items.*.status.phase: [Pending]}, pick: [items.*.metadata.uid]}

- name: a-pod-that-fails-again-is-replaced-after-a-wait
  why: The second failure on a Node is under a back-off, which ends with no further write to wake the set.
  steps:
    - *node1
    - *open1
    - *set
    - *placed
    - *list
    - &fail {<<: *ready, body: {status: {phase: Failed}}}
    - &replaced {get: *pods, until: {items.*.status.phase: [Pending]}, save: first, pick: [items.*.metadata.uid]}
    - *fail
    - *replaced

- name: the-pod-of-a-deleted-node-stays
  why: The set no longer counts a pod that is bound to a Node which is gone, and leaves it to the pod collector.
  steps:
    - *node1
    - *open1
    - *set
    - *placed
    - *list
    - {post: "/api/v1/namespaces/$ns/pods/${first.items.0.metadata.name}/binding", body: {metadata: {name: "${first.items.0.metadata.name}"}, target: {name: $ns-1}}, quiet: true}
    - {delete: *one, quiet: true}
    - {patch: *agent, body: {spec: {minReadySeconds: 1}}, quiet: true}
    - {get: *agent, until: {status.observedGeneration: 2, status.desiredNumberScheduled: 0}, pick: [status]}
    - {get: *pods, pick: [items.*.metadata.deletionTimestamp, items.*.status.phase]}
