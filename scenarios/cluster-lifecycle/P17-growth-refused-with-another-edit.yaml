description: A claim that cannot grow does not hold up the rest of the edit.
tags: [cluster-lifecycle, P17]
include: [_running.yaml]
given:
  - {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: standard}, provisioner: example.com/disks}
never: [{verb: delete, resource: statefulsets}]
steps:
  - {expect: pvc/pgdata-acid-db-0, to: {status: {phase: Bound}}}
  - {patch: pg/acid-db, with: {spec: {volume: {size: 2Gi}, dockerImage: "spilo:new"}}}
  - {expect: pod/acid-db-0, to: {spec: {containers: [{image: "spilo:new"}]}}}
  - {patch: pod/acid-db-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: UpdateFailed, RollingUpdate: null}}, cel: self.status.Message.contains('cannot grow')}
