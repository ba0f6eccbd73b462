# The kinds that run, scale and protect pods, as the API server alone treats them.

- name: deployment-fields-are-checked
  why: Counts, the strategy, the deadline and the template's policies have their rules.
  steps:
    - post: &deployments /apis/apps/v1/namespaces/$ns/deployments
      body: &workload
        metadata: {name: a}
        spec: {selector: &selector {matchLabels: {app: a}}, template: &template {metadata: {labels: {app: a}}, spec: {containers: [&c {name: c, image: "app:1"}]}}}
      set: {spec.replicas: -1, spec.minReadySeconds: 600, spec.strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 0%}}, spec.template.spec.restartPolicy: Never, spec.template.spec.activeDeadlineSeconds: 5}
    - {post: *deployments, body: *workload, set: {spec.strategy: {rollingUpdate: {maxSurge: many, maxUnavailable: 101%}}}}
    - {post: *deployments, body: *workload, set: {spec.selector: {}, spec.strategy: {type: Canary}}}
    - {post: *deployments, body: *workload, set: {spec.selector: {matchExpressions: [{key: app, operator: In}]}}}
    - {post: *deployments, body: {metadata: {name: a}}}

- name: workload-status-is-ordered
  why: No count may exceed the replicas, collisions only grow, and a Deployment's labels are not written with its status.
  steps:
    - {post: *deployments, body: *workload, set: {status: {replicas: 3}}, pick: [status]}
    - {patch: &status /apis/apps/v1/namespaces/$ns/deployments/a/status, body: {status: {replicas: 1, updatedReplicas: 2, availableReplicas: 1, observedGeneration: -1}}}
    - patch: *status
      body: {metadata: {labels: {a: b}, annotations: {a: b}}, status: {collisionCount: 2, terminatingReplicas: 1, conditions: [{type: Available, status: "True"}]}}
      pick: [metadata.generation, metadata.labels, metadata.annotations, status]
    - {patch: *status, body: {status: {collisionCount: 1}}}

- name: scale-is-checked
  why: A scale shows the selector and the observed count, refuses a negative one, and needs no resourceVersion.
  steps:
    - {post: &replicasets /apis/apps/v1/namespaces/$ns/replicasets, body: *workload, set: {spec.selector.matchExpressions: [{key: app, operator: NotIn, values: [c, b]}]}}
    - {patch: /apis/apps/v1/namespaces/$ns/replicasets/a/status, body: {status: {replicas: 2}}, quiet: true}
    - {put: &scale /apis/apps/v1/namespaces/$ns/replicasets/a/scale, body: {metadata: {name: a}, spec: {replicas: 4}}}
    - {patch: *scale, body: {spec: {replicas: -1}}}
    - {get: "/apis/apps/v1/namespaces/$ns/replicasets?fieldSelector=status.replicas=2", pick: [items.*.metadata.name]}
    - {get: /apis/apps/v1/namespaces/$ns/deployments/a/scale}

- name: replication-controller-takes-its-template-labels
  why: Its selector and labels default to the template's, and deleting it orphans its pods.
  steps:
    - {post: /api/v1/namespaces/$ns/replicationcontrollers, body: {metadata: {name: a}, spec: {template: *template}}, pick: [metadata.labels, spec.selector, spec.replicas, status]}
    - {patch: /api/v1/namespaces/$ns/replicationcontrollers/a, body: {spec: {selector: {app: b}}}}
    - {get: /api/v1/namespaces/$ns/replicationcontrollers/a/scale}
    - {delete: /api/v1/namespaces/$ns/replicationcontrollers/a, pick: [metadata.finalizers]}

- name: statefulset-fields-are-checked
  why: Its name is a DNS label, and its policies, claim templates and mounts are validated.
  steps:
    - post: &sets /apis/apps/v1/namespaces/$ns/statefulsets
      body: *workload
      set:
        metadata.name: a.b
        spec.podManagementPolicy: Random
        spec.updateStrategy: {type: OnDelete, rollingUpdate: {partition: 1}}
        spec.persistentVolumeClaimRetentionPolicy: {whenScaled: Keep}
        spec.ordinals: {start: -1}
        spec.volumeClaimTemplates: [{metadata: {name: data}, spec: {}}]
        spec.template.spec.containers.0.volumeMounts: [{name: data, mountPath: /a}, {name: other, mountPath: /b}]
    - {post: *sets, body: *workload, set: {spec.updateStrategy: {rollingUpdate: {maxUnavailable: 2}}}, pick: [spec.updateStrategy, spec.serviceName]}
    - {patch: &set /apis/apps/v1/namespaces/$ns/statefulsets/a, body: {spec: {updateStrategy: {type: OnDelete}}}}
    - {patch: *set, body: {spec: {revisionHistoryLimit: 1, minReadySeconds: 5, ordinals: {start: 1}}}, pick: [metadata.generation]}
    - {patch: *set, body: {spec: {selector: {matchLabels: {app: b}}}}}

- name: daemonset-either-surges-or-stops
  why: Exactly one of maxSurge and maxUnavailable is above zero, and the selector is fixed.
  steps:
    - {post: &daemonsets /apis/apps/v1/namespaces/$ns/daemonsets, body: *workload, set: {spec.updateStrategy: {rollingUpdate: {maxSurge: 1}}}}
    - {post: *daemonsets, body: *workload, set: {spec.updateStrategy: {type: OnDelete}}, pick: [spec.updateStrategy]}
    - {patch: /apis/apps/v1/namespaces/$ns/daemonsets/a, body: {spec: {selector: {matchLabels: {app: b}}}}}

- name: controller-revision-data-is-fixed
  why: The revision number may change and the data may not. The real server compares the data's bytes, so it is sent without spaces.
  steps:
    - {post: /apis/apps/v1/namespaces/$ns/controllerrevisions, raw: '{"metadata":{"name":"a"},"revision":1,"data":{"a":"b"}}'}
    - {patch: &revision /apis/apps/v1/namespaces/$ns/controllerrevisions/a, body: {revision: 2}, pick: [revision]}
    - {patch: *revision, body: {data: {a: c}}}

- name: job-selector-is-generated-unless-manual
  why: A selector of one's own needs manualSelector, and a replaced job must keep the generated one.
  steps:
    - post: &jobs /apis/batch/v1/namespaces/$ns/jobs
      body: &job {metadata: {name: a}, spec: &jobspec {template: {spec: {restartPolicy: Never, containers: [*c]}}}}
      set: {spec.selector: *selector, spec.template.metadata.labels: {app: a}}
    - {post: *jobs, body: *job, set: {metadata.name: b, spec.manualSelector: true, spec.selector: *selector, spec.template.metadata.labels: {app: a}}, pick: &labels [metadata.labels, spec.selector, spec.template.metadata]}
    - {post: *jobs, body: *job, set: {metadata.name: "$repeat(a,64)"}}
    - {post: *jobs, body: *job, set: {metadata.labels: {own: label}}, pick: *labels}
    - {post: *jobs, body: *job, set: {metadata.name: c, spec.template.metadata.labels: {app: a}}, pick: *labels}
    - {put: &joba /apis/batch/v1/namespaces/$ns/jobs/a, body: *job}
    - {delete: *joba, pick: [kind, metadata.finalizers]}

- name: job-defaults-depend-on-each-other
  why: Parallelism alone leaves completions open, and per-index and failure policies change other defaults.
  steps:
    - {post: *jobs, body: *job, set: {spec.parallelism: 2}, pick: &counts [spec.completions, spec.parallelism, spec.backoffLimit, spec.podReplacementPolicy, spec.podFailurePolicy]}
    - post: *jobs
      body: *job
      set: {metadata.name: b, spec.completionMode: Indexed, spec.completions: 3, spec.backoffLimitPerIndex: 1, spec.podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}}
      pick: *counts
    - {patch: &jobb /apis/batch/v1/namespaces/$ns/jobs/b, body: {spec: {completions: 4}}}
    - {patch: *jobb, body: {spec: {completions: 4, parallelism: 4}}, pick: *counts}
    - {patch: *jobb, body: {spec: {completionMode: NonIndexed, backoffLimitPerIndex: null, parallelism: -1}}}

- name: job-fields-are-checked
  why: Counts, indexes and the failure and success policies have their rules.
  steps:
    - {post: *jobs, body: *job, set: {spec.backoffLimit: -1, spec.ttlSecondsAfterFinished: -1, spec.maxFailedIndexes: 1, spec.managedBy: me, spec.successPolicy: {rules: [{succeededCount: 1}]}}}
    - post: *jobs
      body: *job
      set:
        spec.completionMode: Indexed
        spec.completions: 2
        spec.successPolicy: {rules: [{succeededIndexes: "0-2"}, {}]}
        spec.podFailurePolicy: {rules: [{action: FailIndex, onExitCodes: {containerName: x, operator: In, values: [2, 0]}}, {action: Count}]}
        spec.template.spec.restartPolicy: OnFailure

- name: suspended-job-may-be-placed
  why: Until it has started, a suspended job's template may change where it runs, and nothing else.
  steps:
    - {post: *jobs, body: *job, set: {spec.suspend: true}, quiet: true}
    - {patch: *joba, body: {spec: {template: {metadata: {annotations: {a: b}}, spec: {nodeSelector: {disk: ssd}}}}}, pick: [metadata.generation]}
    - {patch: *joba, body: {spec: {template: {spec: {serviceAccountName: other}}}}}

- name: job-status-only-moves-forward
  why: Counters never fall, a failure needs its target condition, and an end cannot be taken back.
  steps:
    - {post: *jobs, body: *job, quiet: true}
    - {patch: &jobstatus /apis/batch/v1/namespaces/$ns/jobs/a/status, body: {status: {failed: 2, succeeded: 1, active: 1, startTime: "2019-01-01T00:00:00Z"}}, pick: [status]}
    - {patch: *jobstatus, body: {status: {failed: 1, ready: 2, startTime: null, completedIndexes: "0"}}}
    - {patch: *jobstatus, body: {status: {conditions: [{type: Failed, status: "True"}]}}}
    - {patch: *jobstatus, body: {status: {active: 0, conditions: [{type: FailureTarget, status: "True"}, {type: Failed, status: "True"}]}}, pick: [status]}
    - {patch: *jobstatus, body: {status: {conditions: null}}}
    - {get: "/apis/batch/v1/namespaces/$ns/jobs?fieldSelector=status.successful=1", pick: [items.*.metadata.name]}

- name: cronjob-schedule-and-zone-are-checked
  why: The schedule is five fields or a descriptor, and the zone is an IANA name given in its own field.
  steps:
    - {post: &cronjobs /apis/batch/v1/namespaces/$ns/cronjobs, body: &cronjob {metadata: {name: a}, spec: {schedule: "@every 1h", timeZone: Europe/Paris, jobTemplate: {spec: *jobspec}}}, pick: [metadata.generation]}
    - {patch: &cron /apis/batch/v1/namespaces/$ns/cronjobs/a, body: {spec: {schedule: "0 9-17/2 * jan mon-fri"}}, pick: [metadata.generation]}
    - {patch: *cron, body: {spec: {schedule: "60 * * * *", timeZone: Europe/Nowhere, concurrencyPolicy: Queue, startingDeadlineSeconds: -1}}}
    - {patch: *cron, body: {spec: {schedule: "@often", timeZone: Local, jobTemplate: {spec: {selector: *selector}}}}}
    - {post: *cronjobs, body: *cronjob, set: {metadata.name: b, spec.schedule: "TZ=UTC * * * * *"}}

- name: budget-fields-are-checked
  why: Bounds are counts or percentages, and an update needs a resourceVersion.
  steps:
    - {post: &budgets /apis/policy/v1/namespaces/$ns/poddisruptionbudgets, body: &budget {metadata: {name: a}, spec: {selector: *selector}}, set: {spec.minAvailable: 101%, spec.unhealthyPodEvictionPolicy: Never}}
    - {post: *budgets, body: *budget, set: {spec.maxUnavailable: "1"}}
    - {post: *budgets, body: *budget, pick: [spec]}
    - {put: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets/a, body: *budget}
    - {patch: /apis/policy/v1/namespaces/$ns/poddisruptionbudgets/a/status, body: {status: {disruptionsAllowed: -1, conditions: [{type: A, status: Maybe}]}}}

- name: autoscaler-is-served-in-two-versions
  why: v1 shows the CPU target as a field and the rest as annotations.
  steps:
    - {post: /apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers, body: {metadata: {name: a}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, maxReplicas: 3}}}
    - patch: &scaler /apis/autoscaling/v2/namespaces/$ns/horizontalpodautoscalers/a
      body: {spec: {behavior: {}, metrics: [{type: Pods, pods: {metric: {name: load}, target: {type: AverageValue, averageValue: 1k}}}]}}
    - {get: /apis/autoscaling/v1/namespaces/$ns/horizontalpodautoscalers/a}
    - {patch: *scaler, body: {spec: {minReplicas: 4, metrics: [{type: Resource}]}}}

- name: job-labels-from-the-template-are-owned
  why: The creator of a Job owns the labels that it takes from its template, but not the generated ones.
  managedFields: true
  steps:
    - {post: /apis/batch/v1/namespaces/$ns/jobs, body: {metadata: {name: a}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: 'app:1'}]}}}}, set: {spec.template.metadata.labels: {app: a}}}
    - {patch: /apis/batch/v1/namespaces/$ns/jobs/a, body: {spec: {suspend: true}}, type: merge}

- name: job-labels-from-the-template-come-back
  why: Removing a Job's default labels changes neither them nor their owner.
  managedFields: true
  steps:
    - {quiet: true, post: /apis/batch/v1/namespaces/$ns/jobs, body: {metadata: {name: a}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: 'app:1'}]}}}}, set: {spec.template.metadata.labels: {app: a}}}
    - {patch: /apis/batch/v1/namespaces/$ns/jobs/a, body: {metadata: {labels: null}}, type: merge}
    - {patch: /apis/batch/v1/namespaces/$ns/jobs/a, body: {metadata: {}}, type: merge}
