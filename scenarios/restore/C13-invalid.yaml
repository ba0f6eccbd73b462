description: An invalid cluster says why and keeps its pods, and carries on once it is fixed.
tags: [restore, C13]
include: [_running.yaml]
never:
  - {verb: write, resource: pods}
steps:
  - patch: etcdcluster/example
    with: {spec: {size: 0}}
  - expect: etcdcluster/example
    to: {status: {phase: Running, reason: spec.size must be at least 1}}
    for: 3s
  - expect: events
    to: {type: Warning, reason: InvalidSpec, message: spec.size must be at least 1, count: 1}
  - patch: etcdcluster/example
    with: {spec: {size: 3, pod: {tolerations: [{tolerationSeconds: soon}]}}}
  - expect: etcdcluster/example
    cel: self.status.reason.startsWith('spec.pod.tolerations[0].tolerationSeconds')
  - patch: etcdcluster/example
    with: {spec: {pod: null}}
  - expect: etcdcluster/example
    to: {status: {reason: null}}
