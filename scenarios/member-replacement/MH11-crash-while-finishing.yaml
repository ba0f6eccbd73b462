description: A crash between clearing the entry and clearing the label ends the replacement once.
tags: [member-replacement, MH11]
include: [_successor.yaml]
steps:
  - fault: crash
    when: {verb: patch, resource: scyllaclusters/status, cel: has(request.body.status.racks.a.replace_address_first_boot)}
  - {pod: db-dc-a-1, becomes: ready}
  - {expect: service/db-dc-a-1, to: {metadata: {labels: {scylla/replace: null}}}}
  - {expect: scyllacluster/db, to: {status: {racks: {a: {conditions: null, replace_address_first_boot: null}}}}}
  - {expect: events, to: {reason: FinishedReplacingNode, count: 1}, count: 1}
