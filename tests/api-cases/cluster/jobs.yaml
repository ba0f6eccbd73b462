# Jobs in detail. No kubelet runs, so the cases write pod status themselves.

- name: job-reports-from-start-to-end
  why: The whole status of a Job whose pod is pending, ready and done.
  steps:
    - &job {post: /apis/batch/v1/namespaces/$ns/jobs, body: {metadata: {name: a}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: "app:1"}]}}}}, quiet: true}
    - &active {get: &a /apis/batch/v1/namespaces/$ns/jobs/a, until: {status.active: 1}, pick: [status]}
    - {get: &pods /api/v1/namespaces/$ns/pods, save: pods, pick: [items]}
    - &succeed {patch: &pod-status "/api/v1/namespaces/$ns/pods/${pods.items.0.metadata.name}/status", body: {status: {phase: Succeeded}}, quiet: true}
    - &complete {get: *a, until: {status.conditions.type=Complete.status: "True"}, pick: [status]}

- name: job-counts-ready-pods
  why: A running pod that is ready shows in the status.
  steps:
    - *job
    - &find {get: "/api/v1/namespaces/$ns/pods?fieldSelector=status.phase=Pending", until: {items.0.status.phase: Pending}, save: pods, quiet: true}
    - {patch: *pod-status, body: {status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}, quiet: true}
    - {get: *a, until: {status.ready: 1}, pick: [status]}

- name: job-runs-its-completions-in-turn
  why: No more pods run than parallelism allows or completions need.
  steps:
    - {<<: *job, set: {spec.completions: 3, spec.parallelism: 2}}
    - {get: *a, until: {status.active: 2}, pick: [status]}
    - *find
    - *succeed
    - {get: *a, until: {status.active: 2, status.succeeded: 1}, pick: [status]}
    - *find
    - *succeed
    - {get: *a, until: {status.active: 1, status.succeeded: 2}, pick: [status]}
    - *find
    - *succeed
    - *complete

- name: work-queue-job-starts-nothing-after-a-success
  why: Without completions, the Job is complete when one pod has succeeded and the others have ended.
  steps:
    - {<<: *job, set: {spec.parallelism: 2}}
    - {get: *a, until: {status.active: 2}, quiet: true}
    - *find
    - *succeed
    - {get: *a, until: {status.succeeded: 1}, pick: [status]}
    - *find
    - &fail {patch: *pod-status, body: {status: {phase: Failed, containerStatuses: [{name: c, image: "app:1", imageID: "", ready: false, restartCount: 0, state: {terminated: {exitCode: 3, finishedAt: "2001-01-01T00:00:00Z"}}}]}}, quiet: true}
    - *complete

- name: job-retries-up-to-its-limit
  why: A failed pod is kept and replaced, until more have failed than backoffLimit.
  steps:
    - {<<: *job, set: {spec.backoffLimit: 1}}
    - *find
    - *fail
    - {get: *a, until: {status.failed: 1, status.active: 1}, pick: [status]}
    - *find
    - *fail
    - &failed {get: *a, until: {status.conditions.type=Failed.status: "True"}, pick: [status]}
    - {get: *pods, pick: &phases [items.*.status.phase, items.*.metadata.finalizers]}

- name: deleted-pod-counts-as-failed
  why: Deleting a Job's pod is a failure.
  steps:
    - {<<: *job, set: {spec.backoffLimit: 0}}
    - *find
    - {delete: "/api/v1/namespaces/$ns/pods/${pods.items.0.metadata.name}", quiet: true}
    - *failed
    - &no-pods {get: *pods, until: {items: []}, pick: *phases}

- name: job-fails-at-its-deadline
  why: After activeDeadlineSeconds the pods are deleted and counted as failed.
  steps:
    - {<<: *job, set: {spec.activeDeadlineSeconds: 2}}
    - *failed
    - *no-pods

- name: failure-waits-for-a-terminating-pod
  why: A Job announces its failure, and is Failed only when its pods have ended.
  steps:
    - {<<: *job, set: {spec.template.spec.nodeName: n1}}
    - *find
    - {patch: *a, body: {spec: {activeDeadlineSeconds: 1}}, quiet: true}
    - {get: *a, until: {status.failed: 1, status.terminating: 1}, pick: [status]}
    - {delete: "/api/v1/namespaces/$ns/pods/${pods.items.0.metadata.name}?gracePeriodSeconds=0", quiet: true}
    - *failed

- name: suspended-job-has-no-pods
  why: A Job that starts suspended waits; suspending it again deletes its pod without a failure.
  steps:
    - {<<: *job, set: {spec.suspend: true}}
    - &suspended {get: *a, until: {status.conditions.type=Suspended.status: "True", status.terminating: 0}, pick: [status]}
    - {patch: *a, body: {spec: {suspend: false}}, quiet: true}
    - *active
    - {patch: *a, body: {spec: {suspend: true}}, quiet: true}
    - *no-pods
    - *suspended

- name: indexed-job-numbers-its-pods
  why: Each pod has its index in its name, labels, hostname and environment.
  steps:
    - {<<: *job, set: &indexed {spec.completionMode: Indexed, spec.completions: 2}}
    - *active
    - {get: *pods, save: pods, pick: [items]}
    - *succeed
    - {get: *a, until: {status.completedIndexes: "0", status.active: 1}, pick: [status]}
    - *find
    - *succeed
    - *complete

- name: index-is-given-up-at-its-own-limit
  why: With backoffLimitPerIndex the other indexes go on, and the Job fails at the end.
  steps:
    - {<<: *job, set: {<<: *indexed, spec.backoffLimitPerIndex: 0}}
    - *find
    - *fail
    - {get: *a, until: {status.failed: 1, status.active: 1}, pick: [status]}
    - *find
    - *succeed
    - *failed

- name: success-policy-ends-the-job-early
  why: The pods that are left are deleted when a rule is met.
  steps:
    - {<<: *job, set: {<<: *indexed, spec.parallelism: 2, spec.successPolicy: {rules: [{succeededIndexes: "0"}]}}}
    - {get: *a, until: {status.active: 2}, quiet: true}
    - *find
    - *succeed
    - *complete
    - {get: *pods, until: {items.1: null}, pick: *phases}

- name: failure-policy-fails-the-job
  why: An exit code that a FailJob rule names ends the Job at once.
  steps:
    - {<<: *job, set: {spec.podFailurePolicy: {rules: [{action: FailJob, onExitCodes: {operator: In, values: [3]}}]}}}
    - *find
    - *fail
    - *failed

- name: failure-policy-ignores-a-failure
  why: An ignored failure is not counted, and the pod is replaced.
  steps:
    - {<<: *job, set: {spec.backoffLimit: 0, spec.podFailurePolicy: {rules: [{action: Ignore, onExitCodes: {operator: In, values: [3]}}]}}}
    - *find
    - *fail
    - *find
    - *succeed
    - *complete

- name: restarts-count-towards-the-limit
  why: With restartPolicy OnFailure, a container that restarts too often fails the Job.
  steps:
    - {<<: *job, set: {spec.backoffLimit: 2, spec.template.spec.restartPolicy: OnFailure}}
    - *find
    - {patch: *pod-status, body: {status: {phase: Running, containerStatuses: [{name: c, image: "app:1", imageID: "", ready: false, restartCount: 2}]}}, quiet: true}
    - *failed

- name: job-without-completions-to-make-is-complete
  why: A Job that asks for no completions needs no pod.
  steps:
    - {<<: *job, set: {spec.completions: 0}}
    - *complete

- name: lowering-parallelism-removes-pods
  why: Surplus pods are deleted without counting as failures.
  steps:
    - *job
    - *active
    - {patch: *a, body: {spec: {parallelism: 0}}, quiet: true}
    - *no-pods
    - {get: *a, until: {status.active: null, status.terminating: 0}, pick: [status]}

- name: deleted-job-takes-its-running-pod
  why: In the background and in the foreground, the tracking finalizer does not keep the pod.
  steps:
    - *job
    - *active
    - {delete: *a, body: {propagationPolicy: Background}, quiet: true}
    - *no-pods
    - *job
    - *active
    - {delete: *a, body: {propagationPolicy: Foreground}, quiet: true}
    - {get: *a, until: {code: 404}}
    - *no-pods

- name: orphaned-pod-loses-the-tracking-finalizer
  why: A running pod that its Job leaves behind can be deleted.
  steps:
    - *job
    - *active
    - {delete: *a, quiet: true}
    - {get: *pods, until: {items.0.metadata.finalizers: null, items.0.metadata.ownerReferences: null}, pick: *phases}
