description: The old claims outlive a restore that fails, and its deletion.
tags: [restore, R27]
include: [_seeding.yaml]
settings: {seedTimeLimit: 5s}
given: [fixtures/claims.yaml]
always:
  - size(objects('persistentvolumeclaims').filter(claim, !has(claim.metadata.deletionTimestamp))) == 2
steps:
  - expect: etcdrestore/example
    to: {metadata: {finalizers: null}, status: {phase: Failed}}
  - expect: events
    count: 1
    to: {reason: ClaimsKept}
  - delete: etcdrestore/example
  - absent: etcdrestore/example
  - expect: persistentvolumeclaims
    count: 2
