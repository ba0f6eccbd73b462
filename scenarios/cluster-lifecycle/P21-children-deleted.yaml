description: A deleted Service, Endpoints or budget is back at once.
tags: [cluster-lifecycle, P21]
include: [_running.yaml]
steps:
  - delete: service/acid-db-repl
  - {expect: service/acid-db-repl, to: {spec: {selector: {spilo-role: replica}}}}
  - delete: endpoints/acid-db
  - {expect: endpoints/acid-db, to: {metadata: {labels: {spilo-role: master}}, subsets: null}}
  - delete: pdb/postgres-acid-db-pdb
  - {expect: pdb/postgres-acid-db-pdb, to: {spec: {minAvailable: 1}}}
