description: When the reply to the delete is lost, the missing bucket counts as done.
tags: [deletion, DH13]
include: [_ready.yaml]
steps:
  - fault: lost-reply
    when: {service: s3, verb: delete-bucket}
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 40s
  - expect: requests
    when: {service: s3, verb: delete-bucket}
    count: 1
  - expect: s3
    to: {buckets: {shoot: null}}
