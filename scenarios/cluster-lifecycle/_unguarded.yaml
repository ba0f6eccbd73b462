# The cluster `acid-new`, running, without the invariants: they take every deletion for one that cascades.
settings: {controllers: [cluster-lifecycle]}
steps:
  - apply: fixtures/new.yaml
  - {patch: pod/acid-new-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {expect: pg/acid-new, to: {status: {PostgresClusterStatus: Running}}}
