description: A successor whose pod is not ready is waited for, with no time limit.
tags: [member-replacement, M27]
include: [_successor.yaml]
never: [{verb: delete}]
steps:
  - advance: 1h
  - expect: service/db-dc-a-1
    to: {metadata: {labels: {scylla/replace: 192.0.2.7}}}
  - expect: scyllacluster/db
    to: {status: {racks: {a: {conditions: [{type: MemberReplacing}], replace_address_first_boot: {db-dc-a-1: 192.0.2.7}}}}}
