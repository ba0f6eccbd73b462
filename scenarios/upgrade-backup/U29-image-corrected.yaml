description: A pod that cannot pull its image is replaced as soon as the setting is corrected.
tags: [upgrade-backup, U29]
include: [_pending.yaml]
settings: {etcdImage: mistyped}
steps:
  - restart: operator
    with: {controllers: [upgrade-backup], etcdImage: right}
  - expect: pod/cluster-backup
    to: {metadata: {deletionTimestamp: null}, spec: {containers: [{image: right}]}}
    within: 40s
