description: A refused pod degrades the controller and gets a warning, until a later try works.
tags: [upgrade-backup, U12]
include: [_idle.yaml]
steps:
  - fault: error
    when: {verb: create, resource: pods}
    times: 3
  - status: clusterversion/version
    with: {conditions: [{type: ReleaseAccepted, status: "False", message: RecentBackup}]}
  - expect: pod/cluster-backup
  - expect: requests
    when:
      resource: etcds/status
      cel: "request.body.status.conditions.exists(c, c.status == 'True' && c.message.startsWith('pod/cluster-backup: '))"
    count: 1
  - expect: events
    count: 1
    to: {type: Warning, reason: PodCreateFailed, count: 3}
