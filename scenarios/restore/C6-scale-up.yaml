description: Members are added one at a time, each to etcd first and then as a pod that knows all its peers.
tags: [restore, C6]
include: [_running.yaml]
kubelet: manual
never:
  - {verb: create, resource: pods, cel: "!(request.body.metadata.name in service('etcd').clusters['default/example'].unstarted)"}
steps:
  - patch: etcdcluster/example
    with: {spec: {size: 5}}
  - expect: etcdcluster/example
    to:
      status:
        size: 4
        conditions:
          - {type: Scaling, status: "True", reason: Scaling up, message: "Current cluster size: 3, desired cluster size: 5"}
  - expect: pods
    count: 1
    to: {spec: {containers: [{command: [--initial-cluster-state=existing]}]}}
    cel: >-
      '--initial-cluster=' + objects('pods').map(p, p.metadata.name + '=http://' + p.metadata.name
        + '.example.default.svc:2380').join(',') in self.spec.containers[0].command
  - pod: ${objects('pods')[3].metadata.name}
    becomes: ready
  - expect: pods
    count: 5
  - expect: events
    count: 2
    to: {reason: New Member Added}
