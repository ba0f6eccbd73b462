description: A crash between deleting and recreating the StatefulSet is mended at once, with no restart.
tags: [cluster-lifecycle, PH12]
include: [_running.yaml]
never: [{verb: delete, resource: pods}]
steps:
  - {fault: crash, when: {verb: delete, resource: statefulsets}}
  - {patch: pg/acid-db, with: {spec: {volume: {storageClass: fast}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2"}}, within: 30s}
  - {expect: sts/acid-db, to: {spec: {volumeClaimTemplates: [{spec: {storageClassName: fast}}]}, status: {readyReplicas: 1}}}
  - {expect: pod/acid-db-0, cel: self.metadata.uid == oldPod.metadata.uid}
