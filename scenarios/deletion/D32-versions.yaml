description: Older versions, delete markers and unfinished uploads go with the objects.
tags: [deletion, D32]
include: [_ready.yaml]
steps:
  - set: s3
    with:
      buckets:
        shoot:
          versioned: true
          versions: {full-1: {a: older, b: oldest}, "gone & odd+": {c: deleted}}
          deleteMarkers: {"gone & odd+": [d], only-a-marker: [e]}
          uploads: {full-2: [u1, u2]}
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: s3
    to: {buckets: {shoot: null}}
  - expect: requests
    when: {verb: write, resource: events}
    count: 0
