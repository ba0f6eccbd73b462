description: A cluster that waits for a pending pod stops being available when its members do.
tags: [restore, C16]
include: [_running.yaml]
kubelet: manual
steps:
  - patch: etcdcluster/example
    with: {spec: {size: 4}}
  - expect: pods
    count: 4
  - pod: pods
    selector: etcd_node in (example-00original, example-01original, example-02original)
    becomes: unready
  - expect: etcdcluster/example
    to: {status: {members: {ready: null}, conditions: [{type: Available, status: "False"}]}}
