# StatefulSets in detail. No kubelet runs, so the cases write pod status themselves.

- name: set-records-a-revision
  why: The template is kept in a ControllerRevision, whose name is in the status and on the pod.
  steps:
    - &set
      post: /apis/apps/v1/namespaces/$ns/statefulsets
      body:
        metadata: {name: db, annotations: {note: a}}
        spec:
          replicas: 1
          serviceName: peers
          selector: {matchLabels: {app: a}}
          template: {metadata: {labels: {app: a, tier: b}, annotations: {from: template}}, spec: &pod-spec {containers: [{name: c, image: "app:1"}], volumes: [{name: tmp, emptyDir: {}}]}}
          volumeClaimTemplates: [{metadata: {name: data, labels: {own: label}, annotations: {own: note}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
      quiet: true
    - {get: &db /apis/apps/v1/namespaces/$ns/statefulsets/db, until: {status.replicas: 1}, pick: [status]}
    - {get: &revisions /apis/apps/v1/namespaces/$ns/controllerrevisions, pick: [items]}
    - {get: &db0 /api/v1/namespaces/$ns/pods/db-0}
    - {get: &claims /api/v1/namespaces/$ns/persistentvolumeclaims, pick: [items]}

- name: empty-set-has-a-status
  why: A set without replicas still gets its revision and its observed generation.
  steps:
    - {<<: *set, set: {spec.replicas: 0}}
    - {get: *db, until: {status.observedGeneration: 1}, pick: [status]}

- name: partition-holds-back-the-lower-ordinals
  why: Pods below the partition keep the old template, even when they are made again.
  steps:
    - {<<: *set, set: {spec.replicas: 2, spec.updateStrategy: {rollingUpdate: {partition: 1}}}}
    - &ready0 {patch: /api/v1/namespaces/$ns/pods/db-0/status, body: &ready {status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}, until: {code: 200}, quiet: true}
    - &ready1 {patch: /api/v1/namespaces/$ns/pods/db-1/status, body: *ready, until: {code: 200}, quiet: true}
    - &both-ready {get: *db, until: {status.readyReplicas: 2}, pick: [status]}
    - &new-image {patch: *db, type: strategic, body: {spec: {template: {spec: {containers: [{name: c, image: "app:2"}]}}}}, quiet: true}
    - {get: &db1 /api/v1/namespaces/$ns/pods/db-1, until: &updated {spec.containers.0.image: "app:2"}, quiet: true}
    - *ready1
    - {get: *db, until: {status.readyReplicas: 2, status.updatedReplicas: 1}, pick: [status]}
    - {delete: *db0, quiet: true}
    - {get: *db0, until: {code: 200}, pick: &made-from [spec.containers.0.image, metadata.labels]}
    - *ready0
    - {patch: *db, body: {spec: {updateStrategy: {rollingUpdate: {partition: 0}}}}, quiet: true}
    - {get: *db0, until: *updated, pick: *made-from}
    - *ready0
    - {get: *db, until: {status.readyReplicas: 2, status.currentReplicas: 2}, pick: [status]}

- name: unready-pod-stalls-an-ordered-update
  why: An ordered set does not replace a pod that never became ready, whatever the template now says.
  steps:
    - *set
    - &one {get: *db, until: {status.replicas: 1}, quiet: true}
    - *new-image
    - {get: *db, until: {status.observedGeneration: 2}, pick: [status]}
    - {get: *db0, pick: *made-from}

- name: parallel-set-replaces-an-unready-pod
  why: A parallel set does not wait for an outdated pod to be ready, but still updates one at a time.
  steps:
    - {<<: *set, set: &parallel {spec.replicas: 2, spec.podManagementPolicy: Parallel}}
    - &two {get: *db, until: {status.replicas: 2}, quiet: true}
    - *new-image
    - {get: *db, until: {status.updatedReplicas: 1, status.observedGeneration: 2}, pick: [status]}
    - {get: &pods /api/v1/namespaces/$ns/pods, pick: [items.*.spec.containers.0.image]}

- name: returning-to-a-template-reuses-its-revision
  why: The old revision gets the next number, and no third one is made.
  steps:
    - {<<: *set, set: {spec.updateStrategy.type: OnDelete}}
    - *one
    - *new-image
    - {get: *db, until: {status.observedGeneration: 2}, quiet: true}
    - {<<: *new-image, set: {spec.template.spec.containers.0.image: "app:1"}}
    - {get: *db, until: {status.observedGeneration: 3}, pick: [status]}
    - {get: *revisions, pick: &numbers [items.*.metadata.name, items.*.revision]}

- name: on-delete-update-completes
  why: What the current revision is once every pod of an OnDelete set has been replaced.
  steps:
    - {<<: *set, set: {spec.updateStrategy.type: OnDelete}}
    - *one
    - *new-image
    - {get: *db, until: {status.observedGeneration: 2}, quiet: true}
    - {delete: *db0, quiet: true}
    - *ready0
    - {get: *db, until: {status.readyReplicas: 1}, pick: [status]}

- name: history-is-cut-to-its-limit
  why: Revisions that no pod uses are deleted beyond revisionHistoryLimit.
  steps:
    - {<<: *set, set: {spec.revisionHistoryLimit: 0}}
    - *ready0
    - *new-image
    - {get: *db0, until: *updated, quiet: true}
    - *ready0
    - {get: *revisions, until: {items.*.revision: [2]}, pick: *numbers}

- name: failed-pod-is-made-again
  why: A pod that has failed or succeeded is deleted and replaced.
  steps:
    - *set
    - {<<: *ready0, body: {status: {phase: Failed}}}
    - &pending {get: *db0, until: {status.phase: Pending}, pick: [metadata.uid]}
    - {<<: *ready0, body: {status: {phase: Succeeded}}}
    - *pending

- name: ordinals-may-start-higher
  why: Pods are numbered from ordinals.start, and moving it replaces them.
  steps:
    - {<<: *set, set: {spec.ordinals: {start: 3}, spec.podManagementPolicy: Parallel}}
    - {get: *pods, until: {items.*.metadata.name: [db-3]}, pick: [items.*.metadata.labels]}
    - {patch: *db, body: {spec: {ordinals: {start: 4}}}, quiet: true}
    - {get: *pods, until: {items.*.metadata.name: [db-4]}, pick: &names [items.*.metadata.name]}
    - {get: *claims, pick: *names}

- name: scaling-down-waits-for-a-terminating-pod
  why: An ordered set removes one pod at a time, and counts it until it has gone.
  steps:
    - {<<: *set, set: {spec.replicas: 2, spec.template.spec.nodeName: n1}}
    - *ready0
    - *ready1
    - *both-ready
    - {patch: *db, body: {spec: {replicas: 0}}, quiet: true}
    - {get: *db, until: {status.observedGeneration: 2, status.currentReplicas: 1}, pick: [status]}
    - {get: *pods, pick: [items.*.metadata.deletionTimestamp]}
    - {delete: "/api/v1/namespaces/$ns/pods/db-1?gracePeriodSeconds=0", quiet: true}
    - {get: *db0, until: {metadata.deletionGracePeriodSeconds: 30}, quiet: true}

- name: scaling-down-waits-for-the-lower-pods
  why: An ordered set keeps a surplus pod while one that it wants is not ready.
  steps:
    - {<<: *set, set: {spec.replicas: 2}}
    - *ready0
    - *ready1
    - *both-ready
    - {<<: *ready0, set: {status.conditions.0.status: "False"}}
    - {get: *db, until: {status.readyReplicas: 1}, quiet: true}
    - &scale-down {patch: *db, body: {spec: {replicas: 1}}, quiet: true}
    - {get: *db, until: {status.observedGeneration: 2}, pick: [status]}
    - *ready0
    - {get: *db1, until: {code: 404}}

- name: scaled-down-claims-go-when-asked
  why: With whenScaled set to Delete, the claim of a removed pod goes with it.
  steps:
    - {<<: *set, set: {<<: *parallel, spec.persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}
    - *two
    - *scale-down
    - {get: *claims, until: {items.*.metadata.name: [data-db-0]}, pick: &owners [items.*.metadata.ownerReferences]}

- name: changing-the-retention-policy-changes-the-owner
  why: Claims gain the set as their owner under whenDeleted Delete, and lose it under Retain.
  steps:
    - *set
    - *ready0
    - {patch: *db, body: {spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}}, quiet: true}
    - {get: *claims, until: {items.0.metadata.ownerReferences.0.kind: StatefulSet}, pick: *owners}
    - {patch: *db, body: {spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain}}}, quiet: true}
    - {get: *claims, until: {items.0.metadata.ownerReferences: null}, pick: *owners}

- name: pending-pod-gets-its-claim-back
  why: A claim that is deleted under a pending pod is made again at the set's next pass.
  steps:
    - *set
    - *one
    # Numbers the pod's uid first, so that it does not matter how soon the claim is back.
    - {get: *db0, quiet: true}
    - {delete: &data0 /api/v1/namespaces/$ns/persistentvolumeclaims/data-db-0, quiet: true}
    - {get: *claims, until: {items.0.metadata.deletionTimestamp: null}, quiet: true}
    - {patch: *db0, body: {metadata: {annotations: {touched: "1"}}}, quiet: true}
    - {get: *data0, until: {code: 200}, pick: [metadata.uid]}

- name: relabelled-pod-is-released
  why: A pod that no longer matches loses its owner, and its name keeps the set from making another.
  steps:
    - *set
    - *one
    - {patch: *db0, body: {metadata: {labels: {app: other}}}, quiet: true}
    - {get: *db0, until: {metadata.ownerReferences: null}, pick: [metadata.uid]}

- name: matching-pod-is-adopted
  why: A pod with the right name and labels is adopted, and one with another name is not.
  steps:
    - {post: *pods, body: {metadata: {name: db-0, labels: {app: a}}, spec: *pod-spec}, quiet: true}
    - {post: *pods, body: {metadata: {name: db-x, labels: {app: a}}, spec: *pod-spec}, quiet: true}
    - {<<: *set, set: {spec.updateStrategy.type: OnDelete}}
    - {get: *db, until: {status.replicas: 1}, pick: [status]}
    - {get: *pods, pick: [items.*.metadata.uid, items.*.metadata.ownerReferences, items.*.metadata.labels]}

- name: pod-is-available-after-min-ready-seconds
  why: The next pod waits until the one before it has been ready for minReadySeconds.
  steps:
    - {<<: *set, set: {spec.replicas: 2, spec.minReadySeconds: 600}}
    - {<<: *ready0, set: {status.conditions.0.lastTransitionTime: "2100-01-01T00:00:00Z"}}
    - {get: *db, until: {status.readyReplicas: 1}, pick: [status]}
    - {<<: *ready0, set: {status.conditions.0.lastTransitionTime: "2001-01-01T00:00:00Z"}}
    - {get: *db, until: {status.replicas: 2}, pick: [status]}

- name: a-set-that-is-being-deleted-gets-a-revision
  why: A finalizer holds the set, and its controller still records a new template, though it makes no pod of it.
  steps:
    - {<<: *set, set: {metadata.finalizers: [example.com/hold]}}
    - *one
    - {delete: *db, quiet: true}
    - {patch: *db, body: {spec: {template: {metadata: {annotations: {a: b}}}}}, quiet: true}
    - {get: *db, until: {status.observedGeneration: 3}, pick: [status]}
    - {get: &history /apis/apps/v1/namespaces/$ns/controllerrevisions, pick: [items.*.metadata.name, items.*.revision]}
    - {get: *pods, pick: [items.*.metadata.labels]}

- name: a-set-that-waits-for-its-pods-makes-its-revision-again
  why: The collector deletes the revision of a set in foreground deletion, the set makes it again, and both go with the pod.
  steps:
    - {<<: *set, set: {spec.template.metadata.finalizers: [example.com/hold]}}
    - *one
    - {delete: "/apis/apps/v1/namespaces/$ns/statefulsets/db?propagationPolicy=Foreground", quiet: true}
    - {get: *db, until: {status.observedGeneration: 2, status.currentReplicas: null}, pick: [status]}
    - {patch: *db0, body: {metadata: {annotations: {touched: "1"}}}, quiet: true}
    - {get: *history, until: {items.*.revision: [1]}, pick: [items.*.metadata.name]}
    - {patch: *db0, body: {metadata: {finalizers: null}}, quiet: true}
    - {get: *db, until: {code: 404}}
    - {get: *history, until: {items: []}, pick: [items]}
