description: A member that is down cannot answer a request to leave, so an edit that may repair it is not held back.
tags: [member-replacement, M40]
include: [_leaving.yaml]
never: [{verb: delete, resource: persistentvolumeclaims}]
steps:
  - {pod: db-dc-a-1, becomes: unready}
  - {expect: scyllacluster/db, to: {status: {racks: {a: {readyMembers: 1}}}}}
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [{name: a, members: 1, storage: {capacity: 1Gi}, resources: {limits: {memory: 2Gi}}}]}}}
  - {expect: pod/db-dc-a-1, to: {spec: {containers: [{resources: {limits: {memory: 2Gi}}}]}}, within: 20s}
  - {expect: scyllacluster/db, to: {status: {racks: {a: {members: 2, readyMembers: 2}}}}, within: 20s}
