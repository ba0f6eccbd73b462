description: A ready successor loses its entry and then its label, and the end is announced.
tags: [member-replacement, M29]
include: [_successor.yaml]
never:
  - verb: patch
    resource: services
    cel: has(objects('scyllaclusters')[0].status.racks.a.replace_address_first_boot)
steps:
  - {pod: db-dc-a-1, becomes: ready}
  - {expect: service/db-dc-a-1, to: {metadata: {labels: {scylla/replace: null}}}}
  - expect: scyllacluster/db
    to: {status: {racks: {a: {readyMembers: 2, conditions: null, replace_address_first_boot: null}}}}
  - expect: events
    to:
      type: Normal
      reason: FinishedReplacingNode
      message: New pod ${oldPod.metadata.namespace}/db-dc-a-1 is ready.
      involvedObject: {kind: Service, name: db-dc-a-1}
    count: 1
