description: With no healthy member there is no pod, and the controller is degraded.
tags: [upgrade-backup, U10]
include: [_required.yaml]
given: [fixtures/more-nodes.yaml]
services:
  etcd: {controlPlane: {master-0: unhealthy, master-1: unstarted, master-2: unhealthy}}
steps:
  - expect: etcds/cluster
    to: {status: {conditions: [{status: "True", reason: Error, message: no valid node found to schedule backup pod}]}}
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, reason: ControllerStarted}]}}
  - absent: pod/cluster-backup
