description: More than a page of versions and markers go in one run, though a page ends between two of one key.
tags: [deletion, D32]
include: [_ready.yaml]
steps:
  - set: s3
    with: {buckets: {shoot: {versioned: true, filler: 501, deleteMarkers: {a: [first]}}}}
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: requests
    when: {service: s3, verb: list-versions}
    count: 2
  - expect: requests
    when: {service: s3, verb: delete-bucket}
    count: 1
