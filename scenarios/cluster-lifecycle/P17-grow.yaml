description: A larger volume grows the claim, and then the claim template.
tags: [cluster-lifecycle, P17]
include: [_running.yaml]
given:
  - {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: standard}, provisioner: example.com/disks, allowVolumeExpansion: true}
never: [{verb: delete, cel: "objects('pvc')[0].spec.resources.requests.storage != '2Gi'"}]
steps:
  - {expect: pvc/pgdata-acid-db-0, to: {status: {phase: Bound}}}
  - {patch: pg/acid-db, with: {spec: {volume: {size: 2Gi}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2"}}, within: 30s}
  - {expect: pvc/pgdata-acid-db-0, to: &larger {spec: {resources: {requests: {storage: 2Gi}}}}}
  - {expect: sts/acid-db, to: {spec: {volumeClaimTemplates: [*larger]}}}
  - {expect: pod/acid-db-0, cel: self.metadata.uid == oldPod.metadata.uid}
