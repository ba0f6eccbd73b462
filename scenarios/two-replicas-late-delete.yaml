description: A stalled leader's deletion of a bucket arrives after its successor has finished, and does no harm.
tags: [two-replicas]
include: [deletion/_ready.yaml]
replicas: 2
steps:
  - fault: stall
    when: {service: s3, verb: delete-bucket}
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
  - expect: requests
    when: {service: s3, verb: delete-bucket}
    count: 2
