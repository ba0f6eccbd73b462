description: A manifest that is deleted while the operator is down waits for it, and leaks nothing.
tags: [cluster-lifecycle, PH1]
include: [_running.yaml]
steps:
  - stop: operator
  - delete: pg/acid-db
  - expect: sts/acid-db
  - start: operator
  - {absent: pg/acid-db, within: 30s}
  - absent: pvc/pgdata-acid-db-0
