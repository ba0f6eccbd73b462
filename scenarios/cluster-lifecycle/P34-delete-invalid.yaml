description: A manifest that no longer decodes is cleaned up from its metadata alone.
tags: [cluster-lifecycle, P34]
include: [_running.yaml]
steps:
  - {patch: pg/acid-db, with: {spec: {teamId: 7, users: everyone}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Invalid}}}
  - delete: pg/acid-db
  - {absent: pg/acid-db, within: 30s}
  - absent: pvc/pgdata-acid-db-0
