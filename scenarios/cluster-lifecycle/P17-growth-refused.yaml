description: When the API refuses to grow a claim, here because its class does not allow it, the StatefulSet stays.
tags: [cluster-lifecycle, P17]
include: [_running.yaml]
given:
  - {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: standard}, provisioner: example.com/disks}
never: [{verb: write, resource: statefulsets}]
steps:
  - {expect: pvc/pgdata-acid-db-0, to: {status: {phase: Bound}}}
  - {patch: pg/acid-db, with: {spec: {volume: {size: 2Gi}}}}
  - expect: pg/acid-db
    to: {status: {PostgresClusterStatus: UpdateFailed}}
    cel: "self.status.Message.startsWith('spec.volume.size: cannot grow claim pgdata-acid-db-0')"
