description: When the API refuses to grow a claim, here for want of a class that allows it, the StatefulSet stays.
tags: [cluster-lifecycle, P17]
include: [_running.yaml]
never: [{verb: write, resource: statefulsets}]
steps:
  - {expect: pvc/pgdata-acid-db-0, to: {status: {phase: Bound}}}
  - {patch: pg/acid-db, with: {spec: {volume: {size: 2Gi}}}}
  - expect: pg/acid-db
    to: {status: {PostgresClusterStatus: UpdateFailed}}
    cel: "self.status.Message.startsWith('spec.volume.size: cannot grow claim pgdata-acid-db-0')"
