description: A member that never answers costs 15 seconds, and then the next node takes the backup.
tags: [upgrade-backup, UH14]
include: [_required.yaml]
services:
  etcd: {controlPlane: {master-0: silent}}
steps:
  - absent: pod/cluster-backup
    for: 12s
  - expect: pod/cluster-backup
    to: {spec: {nodeName: master-1}}
