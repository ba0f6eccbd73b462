# Member 1 is the successor of 192.0.2.7, and its pod is not ready yet.
include: [_running.yaml]
steps:
  - stop: operator
  - {pod: db-dc-a-1, becomes: unready}
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {scylla/replace: 192.0.2.7}}}
  - status: scyllacluster/db
    with:
      racks:
        a:
          readyMembers: 1
          conditions: [{type: MemberReplacing, status: "True"}]
          replace_address_first_boot: {db-dc-a-1: 192.0.2.7}
  - start: operator
