description: A successor's pod that has waited ten seconds for a claim that nobody makes is deleted, so that both come back.
tags: [member-replacement, MH9]
include: [_successor.yaml]
never: [{verb: delete, resource: pods, cel: "old != null && now() < timestamp(old.metadata.creationTimestamp) + duration('10s')"}]
steps:
  - {pod: db-dc-a-0, becomes: unready, description: The StatefulSet makes no claim while a lower pod is not ready.}
  - {expect: scyllacluster/db, to: {status: {racks: {a: {readyMembers: 0}}}}}
  - delete: pod/db-dc-a-1
  - delete: pvc/data-db-dc-a-1
  - absent: pvc/data-db-dc-a-1
  - apply:
      apiVersion: v1
      kind: Pod
      metadata: {name: db-dc-a-1, labels: "${oldPod.metadata.labels}", ownerReferences: "${oldPod.metadata.ownerReferences}"}
      spec:
        containers: [{name: scylla, image: "docker.io/scylladb/scylla:4.4.2"}]
        volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-dc-a-1}}]
  - {absent: pod/db-dc-a-1, within: 20s}
  - {pod: db-dc-a-0, becomes: ready}
  - {expect: scyllacluster/db, to: {status: {racks: {a: {readyMembers: 2, conditions: null}}}}, within: 20s}
