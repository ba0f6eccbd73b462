description: A member that never answers costs 15 seconds, and then the next node takes the backup.
tags: [upgrade-backup, UH14]
include: [_required.yaml]
given: [fixtures/more-nodes.yaml]
services:
  etcd: {controlPlane: {master-0: silent, master-2: unhealthy}}
steps:
  - expect: requests
    when: {verb: create, resource: pods}
    count: 0
    for: 12s
  - expect: pod/cluster-backup
    to: {spec: {nodeName: master-1}}
    within: 20s
