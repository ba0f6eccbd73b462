description: Each sync comes within one period of the last pass, and writes nothing but the repair.
tags: [cluster-lifecycle, PH15, P6]
include: [_running.yaml]
settings: {postgresResync: 5s}
x-drift: &drift {servers: {acid-db: {databases: {shop: null}}}}
x-repaired: &repaired {servers: {acid-db: {databases: {shop: app}}}}
steps:
  - {set: sql, with: *drift}
  - {expect: sql, to: *repaired, within: 7s}
  - {set: sql, with: *drift}
  - {expect: sql, to: *repaired, within: 7s}
  - {expect: requests, when: {verb: write}, count: 0}
