description: A sync that began before the deletion creates no child after it.
tags: [cluster-lifecycle, PH7]
include: [_running.yaml]
never: [{verb: create, cel: request.resource != 'events'}]
steps:
  - {hold: sync, when: {verb: get, resource: services, name: acid-db-repl, cel: old == null}}
  - delete: service/acid-db-repl
  - delete: pg/acid-db
  - release: sync
  - {absent: pg/acid-db, within: 30s}
