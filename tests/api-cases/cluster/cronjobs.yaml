# CronJobs, and the TTL of finished Jobs. A case makes a yearly Job due by moving the last scheduled time back.

- name: a-due-job-is-made-once-and-tracked
  why: Of several missed times one Job is made, from the template. It is active until it completes.
  steps:
    - &cron
      post: /apis/batch/v1/namespaces/$ns/cronjobs
      body:
        metadata: {name: c}
        spec:
          schedule: "@yearly"
          jobTemplate:
            metadata: {labels: {a: b}, annotations: {c: d}}
            spec: &spec {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: c, image: "app:1"}]}}}
      quiet: true
    - &due {patch: &status /apis/batch/v1/namespaces/$ns/cronjobs/c/status, body: {status: {lastScheduleTime: "2019-01-01T00:00:00Z"}}, quiet: true}
    - &active {get: *status, until: {status.active.0.kind: Job}, pick: [status.lastScheduleTime, status.active.*.apiVersion, status.active.*.namespace, status.active.*.uid]}
    - {get: &jobs /apis/batch/v1/namespaces/$ns/jobs, pick: [items.*.metadata.labels, items.*.metadata.annotations, items.*.metadata.ownerReferences, items.*.metadata.uid]}
    - &pod {get: /api/v1/namespaces/$ns/pods, until: {items.0.status.phase: Pending}, save: pods, quiet: true}
    - &succeed {patch: "/api/v1/namespaces/$ns/pods/${pods.items.0.metadata.name}/status", body: {status: {phase: Succeeded}}, quiet: true}
    - &idle {get: *status, until: {status.active: null}, pick: [status]}

- name: the-history-limit-deletes-finished-jobs
  why: With a limit of 0 a failed Job goes at once, and no success is noted.
  steps:
    - {<<: *cron, set: {spec.failedJobsHistoryLimit: 0}}
    - *due
    - *active
    - *pod
    - &fail {<<: *succeed, body: {status: {phase: Failed}}}
    - {get: *jobs, until: {items: []}, pick: [items]}
    - *idle

- name: a-suspended-cronjob-catches-up-when-resumed
  why: Nothing starts under `suspend`. Afterwards the missed time is made up for, and a deleted Job is forgotten.
  steps:
    - {<<: *cron, set: {spec.suspend: true}}
    - *due
    - {get: *jobs, pick: [items]}
    - {patch: &c /apis/batch/v1/namespaces/$ns/cronjobs/c, body: {spec: {suspend: false}}, quiet: true}
    - *active
    - {delete: "/apis/batch/v1/namespaces/$ns/jobs?propagationPolicy=Background", quiet: true}
    - *idle

- name: forbid-waits-for-the-active-job-and-replace-deletes-it
  why: Under Forbid a due Job does not start beside an active one. Under Replace it takes that one's place.
  steps:
    - {<<: *cron, set: {spec.concurrencyPolicy: Forbid}}
    - &job {post: *jobs, body: {metadata: {name: old}, spec: *spec}, save: old, quiet: true}
    - {<<: *due, set: {status.active: [{apiVersion: batch/v1, kind: Job, namespace: $ns, name: old, uid: "${old.metadata.uid}"}]}}
    - *pod
    - {get: *jobs, pick: [items.*.metadata.name]}
    - {patch: *c, body: {spec: {concurrencyPolicy: Replace}}, quiet: true}
    - {get: *jobs, until: {items.*.metadata.labels.a: [b]}, pick: [items.*.metadata.labels]}

- name: many-missed-times-are-warned-of
  why: More than a hundred missed times give a warning, and one Job all the same.
  steps:
    - *cron
    - {<<: *due, body: {status: {lastScheduleTime: "1901-01-01T00:00:00Z"}}}
    - *active
    - &warning {get: "/api/v1/namespaces/$ns/events?fieldSelector=type=Warning", until: {items.0.type: Warning}, pick: [items.0.reason, items.0.message, items.0.source]}

- name: a-job-that-the-cronjob-did-not-make-is-warned-of
  why: A Job that names the CronJob as its controller, as `kubectl create job --from` does, is not made active.
  steps:
    - {<<: *cron, save: cron}
    - {<<: *job, set: {metadata.ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: c, uid: "${cron.metadata.uid}", controller: true}]}}
    - *warning
    - *idle

- name: a-finished-job-goes-after-its-ttl
  why: The TTL counts from the Job's end, can be lowered afterwards, and takes the pods with the Job.
  steps:
    - {<<: *job, set: {spec.ttlSecondsAfterFinished: 3600}}
    - *pod
    - *succeed
    - {get: &old /apis/batch/v1/namespaces/$ns/jobs/old, until: {status.conditions.type=Complete.status: "True"}, pick: [metadata.deletionTimestamp]}
    - {patch: *old, body: {spec: {ttlSecondsAfterFinished: 0}}, quiet: true}
    - &gone {get: *old, until: {code: 404}}
    - {get: /api/v1/namespaces/$ns/pods, pick: [items]}

- name: a-failed-job-goes-in-the-foreground
  why: The TTL holds for a failed Job too, which waits for its pods.
  steps:
    - {<<: *job, set: {spec.ttlSecondsAfterFinished: 0, spec.template.metadata: {finalizers: [example.com/hold]}}}
    - *pod
    - *fail
    - {get: *old, until: {metadata.finalizers: [foregroundDeletion]}, pick: [metadata.finalizers, status.failed]}
    - {patch: "/api/v1/namespaces/$ns/pods/${pods.items.0.metadata.name}", body: {metadata: {finalizers: null}}, quiet: true}
    - *gone
