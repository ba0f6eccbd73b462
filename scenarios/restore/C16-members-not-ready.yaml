description: A cluster whose etcd answers is still not available while no majority of its members is ready.
tags: [restore, C16]
include: [_running.yaml]
steps:
  - pod: pods
    selector: etcd_node!=example-00original
    becomes: unready
  - expect: etcdcluster/example
    to: {status: {conditions: [{type: Available, status: "False", reason: Members not ready}]}}
  - pod: example-01original
    becomes: ready
  - expect: etcdcluster/example
    to: {status: {conditions: [{type: Available, status: "True"}]}}
