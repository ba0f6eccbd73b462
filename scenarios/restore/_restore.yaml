# The restore controller alone, a cluster `example`, and a backup. A story about pods adds fixtures/members.yaml.
include: [_store.yaml]
settings: {controllers: [restore]}
given: [fixtures/cluster.yaml]
steps:
  - remember: etcdcluster/example
    as: original
