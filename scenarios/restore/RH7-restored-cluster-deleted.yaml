description: If the new cluster is deleted while it is being seeded, the restore fails and makes no second one.
tags: [restore, RH7]
include: [_seeding.yaml]
steps:
  - delete: etcdcluster/example
  - expect: etcdrestore/example
    to: {status: {reason: cluster was replaced during restore, savedCluster: {spec: {size: 3}}}}
  - absent: etcdcluster/example
    for: 2s
