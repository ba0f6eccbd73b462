description: A bucket with more than a page of objects is emptied page by page.
tags: [deletion, D23]
include: [_ready.yaml]
steps:
  - set: s3
    with: {buckets: {shoot: {filler: 1001, objects: {"a <b> & c": odd}}}}
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: requests
    when: {service: s3, verb: delete-objects}
    count: 2
  - expect: s3
    to: {buckets: {shoot: null}}
