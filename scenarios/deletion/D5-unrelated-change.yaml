description: A label, or another value of the annotation, starts no run.
tags: [deletion, D5]
include: [_ready.yaml]
steps:
  - patch: backupinfrastructure/shoot
    with: {metadata: {labels: {team: a}, annotations: {backupinfrastructure.garden.sapcloud.io/operation: retry}}}
  - advance: 5s
  - expect: requests
    when: {verb: write}
    count: 0
  - expect: requests
    when: {service: s3}
    count: 0
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded, progress: 100}}}
