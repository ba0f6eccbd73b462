description: A key with a control character, which would spoil a whole batch, is deleted by itself.
tags: [deletion, D34]
include: [_ready.yaml]
steps:
  - set: s3
    with: {buckets: {shoot: {objects: {"bell\a": odd, "line\r": odd}}}}
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: s3
    to: {buckets: {shoot: null}}
