description: A deleted StatefulSet comes back, and its members find their disks again.
tags: [member-replacement, M4]
include: [_running.yaml]
never: [{verb: delete}]
steps:
  - delete: statefulset/db-dc-a
  - expect: pod/db-dc-a-1
    cel: self.metadata.uid != oldPod.metadata.uid
    within: 20s
  - expect: scyllacluster/db
    to: {status: {racks: {a: {members: 2, readyMembers: 2, stale: false}}}}
  - expect: pvc/data-db-dc-a-1
    cel: self.metadata.uid == oldClaim.metadata.uid
