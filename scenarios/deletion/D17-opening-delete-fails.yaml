description: If the status that opens a deletion cannot be written, nothing is removed for 15 s.
tags: [deletion, D17]
include: [_ready.yaml]
steps:
  - fault: error
    when: {verb: patch, resource: backupinfrastructures, subresource: status}
  - delete: backupinfrastructure/shoot
  - expect: s3
    to: {buckets: {shoot: {objects: {full-1: snapshot}}}}
    for: 13s
  - expect: namespace/backup--shoot
    to: {metadata: {deletionTimestamp: null}}
  - absent: backupinfrastructure/shoot
    within: 30s
