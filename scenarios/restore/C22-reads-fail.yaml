description: A cluster whose members are unready stops being available although the operator cannot read it live.
tags: [restore, C22, C16]
include: [_running.yaml]
steps:
  - fault: error
    when: {verb: get, resource: etcdclusters}
    times: 1000
  - pod: pods
    selector: etcd_cluster=example
    becomes: unready
  - expect: etcdcluster/example
    to: {status: {members: {ready: null}, conditions: [{type: Available, status: "False"}]}}
