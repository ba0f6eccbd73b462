description: The successor carries the old address and names the pod that started before it, which is then restarted.
tags: [member-replacement, M24, MH8]
include: [_running.yaml]
steps:
  - {hold: swap, when: {verb: delete, resource: services}}
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {scylla/replace: ""}}}
  - {expect: pod/db-dc-a-1, to: {status: {phase: Running}}, cel: self.metadata.uid != oldPod.metadata.uid, within: 30s}
  - {remember: pod/db-dc-a-1, as: early}
  - {hold: restart, when: {verb: delete, resource: pods}}
  - release: swap
  - expect: service/db-dc-a-1
    to:
      metadata:
        labels: {scylla/replace: "${oldService.spec.clusterIP}"}
        annotations: {understudy.dev/early-pod-uid: "${early.metadata.uid}", understudy.dev/old-claim-uid: null}
    cel: self.spec.clusterIP != oldService.spec.clusterIP
  - release: restart
  - {expect: scyllacluster/db, to: {status: {racks: {a: {readyMembers: 2, conditions: null}}}}, within: 20s}
  - {expect: pod/db-dc-a-1, cel: self.metadata.uid != early.metadata.uid}
