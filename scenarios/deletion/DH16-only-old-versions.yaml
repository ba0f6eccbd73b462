description: A claimed bucket without tags that shows no objects but holds old versions is not empty, and is left.
tags: [deletion, DH16]
include: [_ready.yaml]
never:
  - {service: s3, verb: [delete-objects, delete-bucket]}
steps:
  - set: s3
    with: {buckets: {shoot: {tags: null, objects: null, versions: {k: {a: data}}, deleteMarkers: {k: [b]}}}}
  - delete: backupinfrastructure/shoot
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: s3
    to: {buckets: {shoot: {versions: {k: {a: data}}}}}
