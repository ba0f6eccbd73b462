description: A refused delete shows in the condition and is tried again, and the controller is not degraded by it.
tags: [upgrade-backup, U19]
include: [_pending.yaml]
settings: {backupPodRetryDelay: 1s}
steps:
  - fault: error
    when: {verb: delete, resource: pods}
    times: 3
  - pod: cluster-backup
    becomes: failed
  - expect: pod/cluster-backup
    cel: self.metadata.uid != first.metadata.uid
  - expect: requests
    when:
      resource: clusteroperators/status
      cel: >-
        request.body.status.conditions.exists(c, c.status == 'False'
          && c.message.startsWith('failed to delete pod openshift-etcd/cluster-backup: '))
    count: 1
  - expect: requests
    when: {verb: write, resource: etcds/status}
    count: 0
