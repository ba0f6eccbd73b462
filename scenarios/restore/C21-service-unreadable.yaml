description: A dead member is replaced although a missing service can be neither read nor made.
tags: [restore, C21]
include: [_running.yaml]
steps:
  - fault: error
    when: {verb: [get, create], resource: services}
    times: 1000
  - delete: service/example-client
  - pod: example-01original
    becomes: failed
  - absent: pod/example-01original
  - expect: etcdcluster/example
    cel: size(self.status.members.ready) == 3
    within: 30s
