description: A member whose pod has ended is removed from etcd, then its pod is deleted, then a new member takes its place.
tags: [restore, C8]
include: [_running.yaml]
never:
  - verb: delete
    resource: pods
    cel: request.body.gracePeriodSeconds != 5 || request.name in service('etcd').clusters['default/example'].members
steps:
  - pod: example-02original
    becomes: failed
  - absent: pod/example-02original
  - expect: etcdcluster/example
    cel: size(self.status.members.ready) == 3 && !('example-02original' in self.status.members.ready)
  - expect: events
    count: 3
    cel: self.reason in ['Replacing Dead Member', 'Member Removed', 'New Member Added']
