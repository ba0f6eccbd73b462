description: A member whose pod and claim are already gone is replaced without deleting either.
tags: [member-replacement, M25]
include: [_running.yaml]
never: [{verb: delete, resource: pods}, {verb: delete, resource: persistentvolumeclaims}]
steps:
  - {pod: db-dc-a-0, becomes: unready, description: The StatefulSet makes no pod while a lower one is not ready.}
  - {expect: statefulset/db-dc-a, to: {status: {readyReplicas: 1}}}
  - delete: pod/db-dc-a-1
  - delete: pvc/data-db-dc-a-1
  - absent: pvc/data-db-dc-a-1
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {scylla/replace: ""}}}
  - expect: service/db-dc-a-1
    to: {metadata: {labels: {scylla/replace: "${oldService.spec.clusterIP}"}, annotations: null}}
  - {pod: db-dc-a-0, becomes: ready}
  - {expect: scyllacluster/db, to: {status: {racks: {a: {readyMembers: 2, conditions: null}}}}, within: 20s}
