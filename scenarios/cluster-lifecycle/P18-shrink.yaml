description: A smaller volume is refused by name, and the rest of the edit is applied.
tags: [cluster-lifecycle, P18]
include: [_running.yaml]
never: [{verb: write, resource: statefulsets}, {verb: write, resource: pvc}]
steps:
  - {patch: pg/acid-db, with: {spec: {volume: {size: 500Mi}, databases: {more: app}}}}
  - expect: pg/acid-db
    to: {status: {PostgresClusterStatus: UpdateFailed, Message: "spec.volume.size: cannot shrink from 1Gi to 500Mi"}}
  - {expect: sql, to: {servers: {acid-db: {databases: {more: app}}}}}
