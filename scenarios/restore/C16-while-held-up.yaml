description: A cluster that the controller cannot work on still stops being available when its members do.
tags: [restore, C16]
cases:
  being-deleted:
    first:
      - {patch: etcdcluster/example, with: {metadata: {finalizers: [example.com/hold]}}}
      - delete: etcdcluster/example
  invalid:
    first: {patch: etcdcluster/example, with: {spec: {size: 0}}}
  paused:
    first: {patch: etcdcluster/example, with: {spec: {paused: true}}}
  pending:
    kubelet: manual
    first:
      - {patch: etcdcluster/example, with: {spec: {size: 4}}}
      - {expect: pods, count: 4}
include: [_running.yaml]
kubelet: ${case.?kubelet.orValue('auto')}
steps:
  - ${case.first}
  - pod: pods
    selector: etcd_node in (example-00original, example-01original, example-02original)
    becomes: unready
  - expect: etcdcluster/example
    to: {status: {members: {ready: null}, conditions: [{type: Available, status: "False"}]}}
