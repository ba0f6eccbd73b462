description: An edit reaches the first pod although it is not ready, and then the others.
tags: [member-replacement, M40]
cases:
  running: {cluster: _running.yaml}
  # Version 0.1.0 made its StatefulSet without a partition.
  released: {cluster: _released.yaml}
include: ["${case.cluster}"]
never: [{verb: delete, resource: persistentvolumeclaims}, {verb: delete, name: db-dc-a-1}]
steps:
  - {pod: db-dc-a-0, becomes: unready}
  - {expect: scyllacluster/db, to: {status: {racks: {a: {readyMembers: 1}}}}}
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [{name: a, members: 2, storage: {capacity: 1Gi}, resources: {limits: {memory: 2Gi}}}]}}}
  - {expect: pods, selector: scylla/rack=a, to: {spec: {containers: [{resources: {limits: {memory: 2Gi}}}]}}, count: 2, within: 30s}
  - {expect: scyllacluster/db, to: {status: {message: null, racks: {a: {members: 2, readyMembers: 2, conditions: null}}}}, within: 40s}
