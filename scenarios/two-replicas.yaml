description: >-
  Each flow's main story ends alike with two replicas behind leader election. Under exploration, the standby takes over
  from a leader that crashes or stalls at any write.
tags: [two-replicas]
cases:
  cluster-lifecycle: {story: cluster-lifecycle/P14-rolling-update.yaml}
  deletion: {story: deletion/D19-delete.yaml}
  member-replacement: {story: member-replacement/M21-replace.yaml}
  restore: {story: restore/R1-restore.yaml}
  upgrade-backup: {story: upgrade-backup/U1-backup.yaml}
include: ${case.story}
replicas: 2
steps:
  - expect: lease/understudy-operator
    namespace: understudy-system
    cel: has(self.spec.holderIdentity)
