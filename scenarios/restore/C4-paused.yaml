description: A paused cluster keeps its dead member until it is unpaused.
tags: [restore, C4]
include: [_running.yaml]
steps:
  - patch: etcdcluster/example
    with: {spec: {paused: true}}
  - expect: etcdcluster/example
    to: {status: {controlPaused: true}}
  - pod: example-01original
    becomes: failed
  - expect: etcd
    to: {clusters: {default/example: {members: [example-01original]}}}
    for: 5s
  - expect: requests
    when: {verb: write}
    count: 0
  - patch: etcdcluster/example
    with: {spec: {paused: false}}
  - absent: pod/example-01original
  - expect: etcdcluster/example
    to: {status: {controlPaused: null}}
    cel: size(self.status.members.ready) == 3
