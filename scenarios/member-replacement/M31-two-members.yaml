description: Two members that are labelled together each pass their own address on.
tags: [member-replacement, M31]
include: [_running.yaml]
steps:
  - {remember: service/db-dc-a-0, as: first}
  - patch: services
    selector: scylla/rack=a
    with: {metadata: {labels: {scylla/replace: ""}}}
  - expect: scyllacluster/db
    to:
      status:
        racks:
          a: {replace_address_first_boot: {db-dc-a-0: "${first.spec.clusterIP}", db-dc-a-1: "${oldService.spec.clusterIP}"}}
  - {expect: scyllacluster/db, to: {status: {racks: {a: {readyMembers: 2, conditions: null}}}}, within: 50s}
  - {expect: events, to: {reason: FinishedReplacingNode}, count: 2}
