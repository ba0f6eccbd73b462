description: A cluster that asked version 0.1.0 for 16 runs 14. It is invalid and untouched until its manifest says so.
tags: [cluster-lifecycle, P47]
include: [_running.yaml]
never: [{verb: delete}]
steps:
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running}}}
  - stop: operator
  - {patch: pg/acid-db, with: {spec: {postgresql: {version: "16"}}}}
  - {status: pg/acid-db, with: {RunningGeneration: "2", PostgresVersion: "16", DefaultImage: null}}
  - start: operator
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Invalid}}, cel: self.status.Message.endsWith('runs 14 in its place')}
  - {patch: pg/acid-db, with: {spec: {postgresql: {version: "14"}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, PostgresVersion: "14"}}}
