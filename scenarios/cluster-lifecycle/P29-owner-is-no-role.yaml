description: A database whose owner is no role is skipped and named, and the others are made.
tags: [cluster-lifecycle, P29]
include: [_running.yaml]
steps:
  - {patch: pg/acid-db, with: {spec: {databases: {archive: nobody, more: app}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: UpdateFailed}}, cel: self.status.Message.startsWith('spec.databases.archive')}
  - {expect: sql, to: {servers: {acid-db: {databases: {archive: null, more: app}}}}}
