description: A pod that has not ended after 15 minutes is deleted with no grace period, and another is made.
tags: [upgrade-backup, UH10]
include: [_pending.yaml]
never:
  - verb: delete
    cel: request.body.gracePeriodSeconds != 0 || old != null && now() - timestamp(old.metadata.creationTimestamp) < duration('15m')
steps:
  - pod: cluster-backup
    becomes: ready
  - advance: 14m
  - expect: pod/cluster-backup
    cel: self.metadata.uid != first.metadata.uid
    within: 1m5s
