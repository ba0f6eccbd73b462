description: Drift inside Postgres is repaired by the sync that comes five minutes after the last pass.
tags: [cluster-lifecycle, P6]
include: [_running.yaml]
steps:
  - advance: 40s
  - {set: sql, with: {servers: {acid-db: {databases: {shop: postgres}}}}}
  - {expect: sql, to: {servers: {acid-db: {databases: {shop: postgres}}}}, for: 4m}
  - {expect: sql, to: {servers: {acid-db: {databases: {shop: app}}}}, within: 1m}
  - {expect: requests, when: {verb: write}, count: 0}
