description: The first member is down and the second has no pod. The operator starts the second, which refills the first.
tags: [member-replacement, M46]
include: [_base.yaml]
kubelet: manual
steps:
  - apply:
      apiVersion: scylla.scylladb.com/v1
      kind: ScyllaCluster
      metadata: {name: db}
      spec: {version: 4.4.2, datacenter: {name: dc, racks: [{name: a, members: 2, storage: {capacity: 1Gi}}]}}
  - {pod: db-dc-a-0, becomes: ready}
  - {pod: db-dc-a-1, becomes: ready}
  - {remember: pvc/data-db-dc-a-0, as: oldClaim}
  - {pod: db-dc-a-0, becomes: unready}
  - delete: pod/db-dc-a-1
  - {absent: pod/db-dc-a-1, for: 5s}
  - {patch: service/db-dc-a-0, with: {metadata: {labels: {scylla/replace: ""}}}}
  - expect: pod/db-dc-a-1
    to: {spec: {hostname: db-dc-a-1, volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-dc-a-1}}]}}
  - {remember: pod/db-dc-a-1, as: source}
  - {pod: db-dc-a-1, becomes: ready}
  - {expect: service/db-dc-a-0, cel: "self.metadata.labels['scylla/replace'] != ''", within: 1m}
  - {expect: pvc/data-db-dc-a-0, cel: self.metadata.uid != oldClaim.metadata.uid, within: 1m}
  - {pod: db-dc-a-0, becomes: ready}
  - {expect: scyllacluster/db, to: {status: {racks: {a: {readyMembers: 2, updatedMembers: 2, conditions: null}}}}}
  - {expect: pod/db-dc-a-1, cel: self.metadata.uid == source.metadata.uid}
