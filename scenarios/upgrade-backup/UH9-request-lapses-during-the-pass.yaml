description: The request lapses while the members' health is being checked, and no pod is made.
tags: [upgrade-backup, UH9]
include: [_idle.yaml]
steps:
  - hold: health
    when: {service: etcd, verb: check-health}
  - status: clusterversion/version
    with: {conditions: [{type: ReleaseAccepted, status: "False", message: RecentBackup}]}
  - expect: requests
    when: {service: etcd, verb: find-member}
  - absent: pod/cluster-backup
  - status: clusterversion/version
    with: {conditions: [{type: ReleaseAccepted, status: "True"}]}
  - release: health
  - absent: pod/cluster-backup
    for: 2s
