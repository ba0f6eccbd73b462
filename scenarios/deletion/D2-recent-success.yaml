description: A success within the sync period is left alone, also by an operator that has just started.
tags: [deletion, D2]
include: [_ready.yaml]
steps:
  - restart: operator
  - advance: 10s
  - expect: requests
    when: {verb: write}
    count: 0
  - expect: requests
    when: {service: s3}
    count: 0
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded, progress: 100}}}
