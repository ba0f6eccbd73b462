description: A Job whose running pod is deleted counts a failure, backs off, and completes with the next.
given:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: a}
    spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: app}]}}}
steps:
  - {delete: pods, selector: job-name=a}
  - {expect: pods, count: 0, for: 3s}
  - expect: job/a
    to: {status: {failed: 1, ready: 1}}
    within: 30s
  - {pod: pods, selector: job-name=a, becomes: succeeded}
  - expect: job/a
    to: {status: {succeeded: 1, conditions: [{type: Complete, status: "True"}]}}
