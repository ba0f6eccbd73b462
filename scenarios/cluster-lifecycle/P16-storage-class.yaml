description: Another storage class needs a new StatefulSet, which takes over the same pod and claim.
tags: [cluster-lifecycle, P16]
include: [_running.yaml]
never: [{verb: delete, cel: request.resource != 'statefulsets' || request.body.propagationPolicy != 'Orphan'}]
steps:
  - {remember: sts/acid-db, as: oldSet}
  - {patch: pg/acid-db, with: {spec: {volume: {storageClass: fast}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2"}}, within: 30s}
  - expect: sts/acid-db
    to: {spec: {volumeClaimTemplates: [{spec: {storageClassName: fast}}]}, status: {readyReplicas: 1}}
    cel: self.metadata.uid != oldSet.metadata.uid
  - {expect: pod/acid-db-0, cel: self.metadata.uid == oldPod.metadata.uid}
