description: A successor's pod that the StatefulSet does not control is left to a person, and other work goes on.
tags: [member-replacement, M28]
include: [_successor.yaml]
given: [fixtures/stranger.yaml]
never: [{verb: delete}]
steps:
  - {pod: db-dc-a-0, becomes: unready, description: The StatefulSet makes no pod while a lower one is not ready.}
  - {expect: scyllacluster/db, to: {status: {racks: {a: {readyMembers: 0}}}}}
  - delete: pod/db-dc-a-1
  - absent: pod/db-dc-a-1
  - apply:
      apiVersion: v1
      kind: Pod
      metadata:
        name: db-dc-a-1
        labels: {scylla/cluster: db}
        ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: stranger, controller: true}]
      spec: {containers: [{name: other, image: "other:1"}]}
  - {expect: events, to: {type: Warning, reason: ReplaceBlocked, involvedObject: {name: db-dc-a-1}}, count: 1}
  - delete: service/db-client
  - expect: service/db-client
  - advance: 3s
  - {expect: requests, when: {verb: get, resource: pods}, count: 0}
  - {expect: service/db-dc-a-1, to: {metadata: {labels: {scylla/replace: 192.0.2.7}}}}
