description: An Etcd object that refuses the record of the node does not keep a failed pod from being replaced.
tags: [upgrade-backup, UH16]
include: [_pending.yaml]
settings: {backupPodRetryDelay: 1s}
steps:
  - fault: error
    when: {verb: write, resource: etcds}
    times: 1000
  - pod: cluster-backup
    becomes: failed
  - expect: pod/cluster-backup
    cel: self.metadata.uid != first.metadata.uid
