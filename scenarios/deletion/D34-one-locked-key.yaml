description: A key that cannot be deleted stops neither the later pages nor the versions and uploads of other keys.
tags: [deletion, D34]
include: [_ready.yaml]
steps:
  - set: s3
    with:
      locked: [a-locked]
      buckets:
        shoot:
          objects: {a-locked: held}
          filler: 1001
          versions: {full-1: {a: older}}
          uploads: {a-locked: [u1], full-2: [u2]}
  - delete: backupinfrastructure/shoot
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Error, progress: 1}}}
  - expect: s3
    to: {buckets: {shoot: {filler: null, versions: null, objects: {a-locked: held, full-1: null}, uploads: {a-locked: [u1], full-2: null}}}}
  - {set: s3, with: {locked: null}}
  - absent: backupinfrastructure/shoot
    within: 40s
