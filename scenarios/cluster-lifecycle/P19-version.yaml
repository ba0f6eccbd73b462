description: Another major version is not followed. It gets one Warning, and the rest of the edit is applied.
tags: [cluster-lifecycle, P19]
include: [_running.yaml]
never: [{verb: write, resource: statefulsets}]
steps:
  - {patch: pg/acid-db, with: {spec: {postgresql: {version: "15"}, databases: {more: app}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2", PostgresVersion: "14"}}}
  - restart: operator
  - {expect: events, to: {type: Warning, reason: Update, count: 1}, count: 1, for: 2s}
