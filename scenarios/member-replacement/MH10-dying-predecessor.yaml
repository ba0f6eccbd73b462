description: The old pod, still ready while it terminates, does not end the replacement.
tags: [member-replacement, MH10]
include: [_running.yaml]
steps:
  - patch: pod/db-dc-a-1
    with: {metadata: {finalizers: [example.com/keep]}}
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {scylla/replace: ""}}}
  - expect: service/db-dc-a-1
    to: {metadata: {labels: {scylla/replace: "${oldService.spec.clusterIP}"}}}
    within: 30s
    for: 2s
  - expect: pod/db-dc-a-1
    to: {metadata: {uid: "${oldPod.metadata.uid}"}, status: {conditions: [{type: Ready, status: "True"}]}}
  - patch: pod/db-dc-a-1
    with: {metadata: {finalizers: null}}
  - {expect: scyllacluster/db, to: {status: {racks: {a: {readyMembers: 2, conditions: null}}}}, within: 30s}
