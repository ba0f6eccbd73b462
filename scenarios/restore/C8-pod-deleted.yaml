description: A member whose pod was deleted is replaced under a new name.
tags: [restore, C8]
include: [_running.yaml]
steps:
  - delete: pod/example-00original
  - expect: etcdcluster/example
    cel: size(self.status.members.ready) == 3 && !('example-00original' in self.status.members.ready)
  - absent: pod/example-00original
