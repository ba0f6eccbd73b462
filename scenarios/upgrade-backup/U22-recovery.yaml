description: Degraded clears by itself once a member is healthy again.
tags: [upgrade-backup, U22]
include: [_required.yaml]
services:
  etcd: {outage: error}
steps:
  - expect: etcds/cluster
    to: {status: {conditions: [{type: UpgradeBackupControllerDegraded, status: "True"}]}}
  - set: etcd
    with: {outage: null}
  - expect: etcds/cluster
    to: {status: {conditions: [{type: UpgradeBackupControllerDegraded, status: "False", reason: AsExpected, message: null}]}}
  - expect: pod/cluster-backup
