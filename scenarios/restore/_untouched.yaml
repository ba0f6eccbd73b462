# As _restore.yaml, for a restore that must not get as far as the cluster.
include: [_restore.yaml]
never:
  - {verb: write, resource: etcdclusters}
  - {verb: write, resource: pods}
  - {verb: write, resource: services}
