# ReplicaSets, Deployments and disruption budgets in detail. Template hashes are left out, and so are names with them.

- name: replicaset-makes-and-counts-pods
  why: Pods get the template and a generated name, and the status counts the ready ones.
  steps:
    - &set
      post: &sets /apis/apps/v1/namespaces/$ns/replicasets
      body:
        metadata: {name: web}
        spec: &spec
          replicas: 1
          selector: &selector {matchLabels: {app: a}}
          template: {metadata: {labels: {app: a, tier: b}, annotations: {from: template}}, spec: &pod-spec {containers: [{name: c, image: "app:1"}]}}
      quiet: true
    - {get: &rs /apis/apps/v1/namespaces/$ns/replicasets/web, until: {status.replicas: 1}, pick: [status]}
    - {get: &pods /api/v1/namespaces/$ns/pods, save: pods, pick: [items]}
    - &ready {patch: "/api/v1/namespaces/$ns/pods/${pods.items.0.metadata.name}/status", body: {status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}, quiet: true}
    - {get: *rs, until: {status.readyReplicas: 1}, pick: [status]}

- name: replicaset-adopts-and-releases
  why: A matching pod is adopted in place of a new one, and is released and replaced when its labels change.
  steps:
    - &bare {post: *pods, body: {metadata: {name: a, labels: {app: a}}, spec: *pod-spec}, quiet: true}
    - *set
    - {get: *rs, until: {status.replicas: 1}, pick: [status]}
    - {get: *pods, pick: &owners [items.*.metadata.ownerReferences]}
    - {patch: /api/v1/namespaces/$ns/pods/a, body: {metadata: {labels: {app: other}}}, quiet: true}
    - {get: *rs, until: {status.fullyLabeledReplicas: 1}, pick: [status]}
    - {get: *pods, pick: *owners}

- name: replicaset-removes-the-unready-pod-first
  why: On scaling down, a ready pod outlives a pending one.
  steps:
    - *bare
    - {<<: *ready, patch: /api/v1/namespaces/$ns/pods/a/status}
    - {<<: *set, set: {spec.replicas: 2}}
    - {get: *rs, until: {status.replicas: 2}, pick: [status]}
    - &to-one {patch: *rs, body: {spec: {replicas: 1}}, quiet: true}
    - {get: *pods, until: {items.1: null}, pick: &names [items.*.metadata.name]}

- name: replicaset-minds-the-deletion-cost
  why: Of two pods that are otherwise alike, the cheaper goes.
  steps:
    - {<<: *bare, set: {metadata.annotations: {controller.kubernetes.io/pod-deletion-cost: "5"}}}
    - {<<: *bare, set: {metadata.name: b, metadata.annotations: {controller.kubernetes.io/pod-deletion-cost: "-5"}}}
    - *set
    - {get: *pods, until: {items.1: null}, pick: *names}

- name: replicaset-replaces-a-failed-pod-and-keeps-it
  why: A failed pod no longer counts, but stays.
  steps:
    - *bare
    - *set
    - {get: *rs, until: {status.replicas: 1}, quiet: true}
    - {patch: /api/v1/namespaces/$ns/pods/a/status, body: {status: {phase: Failed}}, quiet: true}
    - {get: *rs, until: {status.fullyLabeledReplicas: 1}, pick: [status]}
    - {get: *pods, pick: [items.*.status.phase, items.*.metadata.ownerReferences]}

- name: replicaset-reports-a-refused-pod
  why: A pod that admission refuses gives the ReplicaFailure condition.
  steps:
    - {<<: *set, set: {spec.template.spec.priorityClassName: missing}}
    - {get: *rs, until: {status.conditions.0.type: ReplicaFailure}, pick: [status.replicas, status.conditions.*.reason, status.conditions.*.status]}

- name: deployment-annotates-its-set
  why: The set carries the revision, the sizes and the Deployment's own annotations.
  steps:
    - &deployment {post: /apis/apps/v1/namespaces/$ns/deployments, body: {metadata: {name: web, annotations: {note: a}}, spec: *spec}, quiet: true}
    - &started
      get: &web /apis/apps/v1/namespaces/$ns/deployments/web
      until: {status.replicas: 1}
      pick: &state [metadata.generation, metadata.annotations, status.observedGeneration, status.replicas, status.updatedReplicas, status.readyReplicas, status.availableReplicas, status.unavailableReplicas, status.conditions.type=Available, status.conditions.*.type, status.conditions.*.status, status.conditions.*.reason]
    - {get: *sets, pick: &set-state [items.*.metadata.annotations, items.*.spec.replicas, items.*.status]}
    - &find-pending {get: "/api/v1/namespaces/$ns/pods?fieldSelector=status.phase=Pending", until: {items.0.status.phase: Pending}, save: pods, quiet: true}
    - *ready
    - &done {get: *web, until: {status.conditions.type=Progressing.reason: NewReplicaSetAvailable, status.replicas: 1}, pick: *state}
    - {patch: /apis/apps/v1/namespaces/$ns/deployments/web/scale, body: {spec: {replicas: 3}}, quiet: true}
    - {get: *web, until: {status.replicas: 3}, pick: *state}
    - {get: *sets, pick: *set-state}

- name: empty-deployment-is-complete
  why: A Deployment without replicas has a set, and is Available at once.
  steps:
    - {<<: *deployment, set: {spec.replicas: 0}}
    - {<<: *done, until: {status.conditions.type=Progressing.reason: NewReplicaSetAvailable}}
    - {get: *sets, pick: *set-state}

- name: paused-deployment-makes-no-set
  why: A Deployment that starts paused waits, and goes on when it is resumed.
  steps:
    - {<<: *deployment, set: {spec.paused: true}}
    - {get: *web, until: {status.observedGeneration: 1}, pick: *state}
    - {get: *sets, pick: *names}
    - {patch: *web, body: {spec: {paused: false}}, quiet: true}
    - *started

- name: paused-deployment-scales-but-does-not-roll
  why: While paused, a new template makes no set and new replicas come from the old one.
  steps:
    - *deployment
    - *started
    - {patch: *web, type: strategic, body: {spec: {paused: true, replicas: 2, template: &image {spec: {containers: [{name: c, image: "app:2"}]}}}}, quiet: true}
    - {get: *web, until: {status.replicas: 2}, pick: *state}
    - {get: *pods, pick: &images [items.*.spec.containers.0.image]}

- name: recreate-waits-for-the-old-pods
  why: Under Recreate, no new set is made while an old pod is terminating.
  steps:
    - {<<: *deployment, set: {spec.strategy: {type: Recreate}, spec.template.spec.nodeName: n1}}
    - *started
    - *find-pending
    - &new-image {patch: *web, type: strategic, body: {spec: {template: *image}}, quiet: true}
    - {get: *web, until: {status.replicas: null, status.observedGeneration: 2}, pick: *state}
    - {get: *sets, pick: *set-state}
    - {delete: "/api/v1/namespaces/$ns/pods/${pods.items.0.metadata.name}?gracePeriodSeconds=0", quiet: true}
    - *started
    - {get: *pods, pick: *images}

- name: rolling-update-keeps-to-its-surge
  why: With no pod ready, a rollout of four goes as far as its surge and its unavailability allow.
  steps:
    - {<<: *deployment, set: {spec.replicas: 4}}
    - {get: *web, until: {status.replicas: 4}, quiet: true}
    - *new-image
    - {get: *web, until: {status.replicas: 5, status.updatedReplicas: 2}, pick: *state}

- name: rollback-reuses-the-old-set
  why: Returning to a template renumbers its set and notes the earlier revision.
  steps:
    - *deployment
    - *find-pending
    - *ready
    - *done
    - {get: *sets, save: first, quiet: true}
    - *new-image
    - {get: *web, until: {status.replicas: 2}, quiet: true}
    - {<<: *new-image, set: {spec.template.spec.containers.0.image: "app:1"}}
    - *done
    - {get: "/apis/apps/v1/namespaces/$ns/replicasets/${first.items.0.metadata.name}", pick: [metadata.annotations, spec.replicas]}

- name: old-sets-are-cut-to-the-limit
  why: With revisionHistoryLimit 0, the old set goes when the rollout is complete.
  steps:
    - {<<: *deployment, set: {spec.revisionHistoryLimit: 0}}
    - *started
    - *new-image
    - {get: *web, until: {status.replicas: 2}, quiet: true}
    - {get: *pods, save: pods, quiet: true}
    - {patch: *web, body: {spec: {replicas: 0}}, quiet: true}
    - {get: *sets, until: {items.1: null}, pick: [items.*.spec.template.spec.containers.0.image]}

- name: stalled-rollout-passes-its-deadline
  why: Without progress for progressDeadlineSeconds, Progressing turns False.
  steps:
    - {<<: *deployment, set: {spec.progressDeadlineSeconds: 2}}
    - {get: *web, until: {status.conditions.type=Progressing.status: "False"}, pick: *state}

- name: deployment-adopts-a-matching-set
  why: A set with the Deployment's template is taken over, not replaced.
  steps:
    - {<<: *set, set: {metadata.labels: {app: a}}}
    - {get: *rs, until: {status.replicas: 1}, quiet: true}
    - *deployment
    - *started
    - {get: *sets, pick: [items.*.metadata.name, items.*.metadata.ownerReferences, items.*.metadata.annotations]}

- name: budget-counts-healthy-pods
  why: A budget allows as many disruptions as it has healthy pods to spare, and an eviction uses one.
  steps:
    - *bare
    - {<<: *bare, set: {metadata.name: b}}
    - &budget {post: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets, body: {metadata: {name: web}, spec: {selector: *selector, minAvailable: 1}}, quiet: true}
    - {get: &pdb /apis/policy/v1/namespaces/$ns/poddisruptionbudgets/web, until: {status.expectedPods: 2}, pick: [status]}
    - {<<: *ready, patch: /api/v1/namespaces/$ns/pods/a/status}
    - {<<: *ready, patch: /api/v1/namespaces/$ns/pods/b/status}
    - {get: *pdb, until: {status.currentHealthy: 2}, pick: [status]}
    - {post: /api/v1/namespaces/$ns/pods/a/eviction, body: {apiVersion: policy/v1, kind: Eviction, metadata: {name: a}}}
    - {get: *pdb, until: {status.expectedPods: 1}, pick: [status]}
    - {post: /api/v1/namespaces/$ns/pods/b/eviction, body: {apiVersion: policy/v1, kind: Eviction, metadata: {name: b}}}

- name: budget-takes-its-size-from-the-workload
  why: maxUnavailable is counted against the replicas of the pods' controller.
  steps:
    - {<<: *deployment, set: {spec.replicas: 3}}
    - {<<: *budget, set: {spec: {selector: *selector, maxUnavailable: 50%}}}
    - {get: *pdb, until: {status.expectedPods: 3}, pick: [status]}
