# The scenario gives a backup that etcd could not use. The restore must fail, and the cluster run on untouched.
include: [_untouched.yaml]
given: [fixtures/members.yaml, fixtures/claims.yaml]
never:
  - {verb: write, resource: persistentvolumeclaims}
steps:
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {metadata: {finalizers: null}, status: {phase: Failed, succeeded: false}}
