# The cluster controller alone, with a short period.
include: [_invariants.yaml]
settings: {controllers: [etcd-cluster], etcdSyncPeriod: 2s}
