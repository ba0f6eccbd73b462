description: A StatefulSet that is deleted without its pods is made again, and adopts them with no restart.
tags: [cluster-lifecycle, P22]
include: [_running.yaml]
never: [{verb: delete}]
steps:
  - {delete: sts/acid-db, cascade: orphan}
  - expect: pod/acid-db-0
    to: {metadata: {uid: "${oldPod.metadata.uid}"}}
    cel: self.metadata.ownerReferences[0].uid != oldPod.metadata.ownerReferences[0].uid
    within: 30s
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running}}}
