# The restore controller alone, a running cluster `example`, and a backup.
include: [_store.yaml]
settings: {controllers: [restore]}
given: [fixtures/cluster.yaml, fixtures/members.yaml]
steps:
  - remember: etcdcluster/example
    as: original
