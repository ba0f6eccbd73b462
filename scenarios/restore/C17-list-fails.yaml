description: A member list that fails shows in the status although every pod is ready, and clears when etcd answers.
tags: [restore, C17]
include: [_running.yaml]
steps:
  - set: etcd
    with: {outage: error}
  - expect: etcdcluster/example
    to: {status: {conditions: [{type: Available, status: Unknown, reason: Member list failed}]}}
    cel: self.status.reason.matches('^failed to list members:.*connection refused') && size(self.status.members.ready) == 3
  - set: etcd
    with: {outage: null}
  - expect: etcdcluster/example
    to: {status: {reason: null, conditions: [{type: Available, status: "True"}]}}
