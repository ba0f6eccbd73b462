description: When no member is healthy, every failed lookup is in the Degraded message.
tags: [upgrade-backup, U11]
include: [_required.yaml]
given: [fixtures/more-nodes.yaml]
services:
  etcd: {controlPlane: {master-0: absent, master-1: unhealthy, master-2: absent}}
steps:
  - expect: etcds/cluster
    to:
      status:
        conditions:
          - status: "True"
            message: "node master-0: etcd has no member named master-0; node master-2: etcd has no member named master-2"
  - absent: pod/cluster-backup
