description: A full cluster reports which members are ready, and writes nothing while that stays so.
tags: [restore, C7]
include: [_running.yaml]
steps:
  - pod: example-01original
    becomes: unready
  - expect: etcdcluster/example
    to: {status: {size: 3, currentVersion: 3.2.13, members: {unready: [example-01original]}}}
    cel:
      - self.status.members.ready == ['example-00original', 'example-02original']
      - self.status.conditions.map(c, [c.type, c.status, c.reason]) == [['Available', 'True', 'Cluster available']]
  - restart: operator
  - expect: requests
    when: {verb: write}
    count: 0
    for: 5s
