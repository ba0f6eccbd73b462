description: A cluster that could not be made again is not deleted.
tags: [restore, R5, RH1]
include: [_untouched.yaml]
steps:
  - patch: etcdcluster/example
    with: {spec: {pod: {labels: {etcd_role: leader}}}}
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to:
      status:
        succeeded: false
        reason: "prepare seed failed: invalid cluster spec: spec: pod labels contains reserved label"
