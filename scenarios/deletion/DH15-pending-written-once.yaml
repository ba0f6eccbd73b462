description: Waking the controller within the grace period does not write the schedule again.
tags: [deletion, DH15]
include: [_ready.yaml]
settings: {controllers: [deletion], deletionGracePeriodDays: 7}
steps:
  - delete: backupinfrastructure/shoot
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Pending, progress: 1}}}
  - advance: 3s
  - restart: operator
  - advance: 3s
  - expect: requests
    when: {verb: write}
    count: 0
  - expect: requests
    when: {service: s3}
    count: 0
