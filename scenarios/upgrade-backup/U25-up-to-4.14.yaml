description: On 4.14 an update to 4.15 that is not refused gets no backup from us.
tags: [upgrade-backup, U25]
include: [_idle.yaml]
steps:
  - status: clusterversion/version
    with: {history: [{state: Completed, version: 4.14.9}]}
  - patch: clusterversion/version
    with: {spec: {desiredUpdate: {version: 4.15.3}}}
  - absent: pod/cluster-backup
    for: 2s
