description: The ten seconds count from the claim's deletion, so a restart does not prolong them, and other work goes on.
tags: [member-replacement, MH2]
include: [_running.yaml]
steps:
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {scylla/replace: ""}}}
  - {expect: pvc/data-db-dc-a-1, cel: has(self.metadata.deletionTimestamp)}
  - delete: service/db-client
  - {expect: service/db-client, within: 2s}
  - advance: 4s
  - restart: operator
  - {expect: pod/db-dc-a-1, cel: self.metadata.uid != oldPod.metadata.uid, within: 9s}
  - {expect: scyllacluster/db, to: {status: {racks: {a: {readyMembers: 2, conditions: null}}}}, within: 30s}
