description: Members that were made without the sidecar are not restarted, and do not get it when their StatefulSet is made again.
tags: [member-replacement, M38]
include: [_released.yaml]
never: [{verb: delete}, {verb: patch, resource: statefulsets, cel: has(request.body.spec.template)}]
steps:
  - restart: operator
  - {expect: requests, when: {verb: write}, count: 0, for: 2s}
  - delete: statefulset/db-dc-a
  - {expect: pod/db-dc-a-1, to: {spec: {initContainers: null}}, cel: self.metadata.uid != oldPod.metadata.uid, within: 20s}
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [{name: a, members: 3, storage: {capacity: 1Gi}}]}}}
  - {expect: scyllacluster/db, to: {status: {message: null, racks: {a: {members: 3, readyMembers: 3, conditions: null}}}}, within: 40s}
  - {expect: scyllacluster/db, to: {status: {sidecar: null}}}
  - {expect: events, to: {type: Warning, reason: NoSidecar}, count: 1}
