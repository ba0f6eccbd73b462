description: Fields that the operator does not act on are kept, and named in one event.
tags: [restore, C7]
include: [_running.yaml]
never:
  - {verb: write, resource: pods}
steps:
  - patch: etcdcluster/example
    with:
      metadata: {annotations: {etcd.database.coreos.com/scope: clusterwide}}
      spec: {version: 3.5.0, pod: {hostNetwork: true}}
  - expect: events
    to:
      type: Normal
      reason: IgnoredFields
      count: 1
      message: >-
        no effect: spec.pod.hostNetwork, spec.version (on members that already run),
        the annotation etcd.database.coreos.com/scope
    for: 3s
  - expect: etcdcluster/example
    to: {spec: {pod: {hostNetwork: true}}}
