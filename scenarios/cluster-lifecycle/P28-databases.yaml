description: After the roles, a missing database is created and an existing one is handed to its listed owner.
tags: [cluster-lifecycle, P28]
include: [_running.yaml]
steps:
  - {patch: pg/acid-db, with: {spec: {users: {clerk: []}, databases: {shop: clerk, Ledger: clerk}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2"}}}
  - {expect: sql, to: {servers: {acid-db: {databases: {shop: clerk, Ledger: clerk}}}}}
  - {expect: requests, when: {service: sql, verb: write}, count: 3}
