# The Warning events that controllers record. Those of DaemonSets, CronJobs and EndpointSlices are with their cases.

- name: a-job-that-fails
  why: The reason and message of a Job's Failed condition are also an Event.
  steps:
    - post: /apis/batch/v1/namespaces/$ns/jobs
      body: {metadata: {name: a}, spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: &containers [{name: c, image: "app:1"}]}}}}
      quiet: true
    - {get: /api/v1/namespaces/$ns/pods, until: {items.0.status.phase: Pending}, save: pods, quiet: true}
    - {patch: "/api/v1/namespaces/$ns/pods/${pods.items.0.metadata.name}/status", body: {status: {phase: Failed}}, quiet: true}
    - &warning
      get: /api/v1/namespaces/$ns/events?fieldSelector=type=Warning
      until: {items.0.type: Warning}
      pick: [items.0.reason, items.0.message, items.0.source, items.0.reportingComponent, items.0.involvedObject.kind, items.0.involvedObject.name]

- name: a-budget-over-pods-without-a-controller
  why: maxUnavailable needs the pods' controllers, so pods without one are warned of.
  steps:
    - &pod {post: /api/v1/namespaces/$ns/pods, body: {metadata: {name: a, labels: {app: a}}, spec: {containers: *containers}}, quiet: true}
    - &budget
      post: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets
      body: {metadata: {name: b}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: a}, matchExpressions: [{key: k, operator: NotIn, values: [v, w]}]}}}
      quiet: true
    - *warning

- name: a-budget-over-pods-whose-controller-has-no-scale
  why: A budget that cannot count its pods says why.
  steps:
    - &owner {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: owner}}, save: owner, quiet: true}
    - {<<: *pod, set: {metadata.ownerReferences: &owners [{apiVersion: v1, kind: ConfigMap, name: owner, uid: "${owner.metadata.uid}", controller: true}]}}
    - *budget
    - *warning

- name: an-owner-in-another-namespace
  why: The collector deletes an object whose owner is in another namespace, and warns of the reference.
  steps:
    - {post: /api/v1/namespaces, body: {metadata: {name: $ns-other}}, quiet: true}
    - {<<: *owner, post: /api/v1/namespaces/$ns-other/configmaps}
    - {post: /api/v1/namespaces/$ns/configmaps, body: {metadata: {name: a, ownerReferences: *owners}}, quiet: true}
    - {get: /api/v1/namespaces/$ns/configmaps/a, until: {code: 404}}
    - *warning

- name: a-statefulset-whose-pod-is-refused
  why: The server's refusal of a pod is an Event on the set.
  steps:
    - post: /apis/apps/v1/namespaces/$ns/statefulsets
      body:
        metadata: {name: db}
        spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {priorityClassName: missing, containers: *containers}}}
      quiet: true
    - *warning
