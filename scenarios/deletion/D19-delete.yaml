description: With no grace period the bucket goes, then the namespace, then the object.
tags: [deletion, D19]
include: [_ready.yaml]
steps:
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: requests
    when: {verb: patch, resource: backupinfrastructures, subresource: status, cel: "request.body.status.?lastOperation.?progress.orValue(0) == 1"}
    count: 1
  - expect: requests
    when: {verb: patch, resource: backupinfrastructures, subresource: status, cel: "request.body.status.?lastOperation.?progress.orValue(0) == 33"}
    count: 1
  - expect: requests
    when: {verb: patch, resource: backupinfrastructures, subresource: status, cel: "request.body.status.?lastOperation.?progress.orValue(0) == 66"}
    count: 1
  - expect: requests
    when: {verb: patch, resource: backupinfrastructures, subresource: status, cel: "request.body.status.?lastOperation.?progress.orValue(0) == 100"}
    count: 1
  - expect: requests
    when: {verb: patch, resource: backupinfrastructures, cel: "'understudy.dev/bucket-deleted' in request.body.metadata.?annotations.orValue({})"}
    count: 1
  - expect: s3
    to: {buckets: {shoot: null}}
  - absent: namespace/backup--shoot
  - expect: requests
    when: {verb: create, resource: events}
    count: 0
