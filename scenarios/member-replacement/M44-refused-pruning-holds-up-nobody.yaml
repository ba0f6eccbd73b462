description: A member whose claim cannot be pruned does not keep the next one from leaving.
tags: [member-replacement, M44]
include: [_running.yaml]
given:
  - fixtures/stranger.yaml
  - fixtures/left-service.yaml
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data-db-dc-a-2, ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: stranger, controller: true}]}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
never: [{verb: delete}]
steps:
  - {expect: events, to: {type: Warning, reason: PruneRefused}, count: 1}
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [{name: a, members: 1, storage: {capacity: 1Gi}}]}}}
  - {expect: service/db-dc-a-1, to: {metadata: {labels: {scylla/decommissioned: "false"}}}}
