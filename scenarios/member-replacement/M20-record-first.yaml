description: The uids and the old address are stored before anything is deleted, even if both writes fail at first.
tags: [member-replacement, M20]
include: [_running.yaml]
steps:
  - {fault: error, when: {verb: patch, resource: services}}
  - {fault: error, when: {verb: patch, resource: scyllaclusters/status, cel: has(request.body.status.racks.a.replace_address_first_boot)}}
  - {hold: first-delete, when: {verb: delete}}
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {scylla/replace: ""}}}
  - expect: scyllacluster/db
    to:
      status:
        racks:
          a:
            conditions: [{type: MemberReplacing, status: "True"}]
            replace_address_first_boot: {db-dc-a-1: "${oldService.spec.clusterIP}"}
  - expect: service/db-dc-a-1
    to:
      metadata:
        annotations:
          understudy.dev/old-claim-uid: ${oldClaim.metadata.uid}
          understudy.dev/old-pod-uid: ${oldPod.metadata.uid}
  - release: first-delete
  - {expect: scyllacluster/db, to: {status: {racks: {a: {readyMembers: 2, conditions: null}}}}, within: 40s}
