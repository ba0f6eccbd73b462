description: A CronJob starts its Job at the time of day in its zone, and the Job goes when its TTL has passed.
given:
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: backup}
    spec:
      schedule: 0 10 * * *
      timeZone: Asia/Tokyo
      jobTemplate:
        spec: {ttlSecondsAfterFinished: 600, template: {spec: {restartPolicy: OnFailure, containers: [{name: c, image: app}]}}}
steps:
  - {absent: jobs, for: 59m}
  - expect: job/backup-29453820
    to: {metadata: {annotations: {batch.kubernetes.io/cronjob-scheduled-timestamp: "2026-01-01T10:00:00+09:00"}}}
    within: 1m
  - {pod: pods, selector: {}, becomes: succeeded}
  - {expect: pods, to: {status: {conditions: [{type: Initialized, status: "True", reason: PodCompleted}]}}}
  - {expect: cronjob/backup, to: {status: {active: null, lastSuccessfulTime: "2026-01-01T01:00:00Z"}}}
  - {expect: jobs, count: 1, for: 9m}
  - {absent: jobs, within: 1m}
  - {expect: jobs, count: 1, within: 1d}
  - {pod: pods, selector: {}, becomes: crash-looping}
  - {expect: events, to: {type: Warning, reason: BackoffLimitExceeded}, count: 1, within: 10m}
