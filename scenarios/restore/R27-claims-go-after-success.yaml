description: The old claims stay while the seed starts, and go once the restore has succeeded.
tags: [restore, R27]
include: [_seeding.yaml]
given: [fixtures/claims.yaml]
steps:
  - expect: persistentvolumeclaims
    selector: understudy.dev/kept-by=${restore.metadata.uid}
    count: 2
    to: {metadata: {ownerReferences: null, deletionTimestamp: null}}
  - fault: error
    when: {verb: delete, resource: persistentvolumeclaims}
  - pod: ${objects('pods')[0].metadata.name}
    becomes: ready
  - absent: persistentvolumeclaims
  - expect: etcdrestore/example
    to: {metadata: {finalizers: null}, status: {succeeded: true}}
