description: Members that never got a node or a volume are taken out without an answer.
tags: [member-replacement, M41]
include: [_running.yaml]
given:
  - {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: none-left}, provisioner: kubernetes.io/no-provisioner}
x-disk: &disk {capacity: 1Gi, storageClassName: none-left}
steps:
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [{name: a, members: 2, storage: {capacity: 1Gi}}, {name: b, members: 2, storage: *disk}]}}}
  - {expect: pod/db-dc-b-0, to: {status: {phase: Pending}}, within: 20s}
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [{name: a, members: 2, storage: {capacity: 1Gi}}, {name: b, members: 0, storage: *disk}]}}}
  - {expect: scyllacluster/db, to: {status: {racks: {b: {members: 0, conditions: null}}}}, within: 20s}
  - {absent: services, selector: scylla/rack=b}
  - {absent: pvc, selector: scylla/rack=b}
