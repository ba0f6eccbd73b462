description: A Service that changes before its delete is read again, and a lost reply does not cost the successor its own.
tags: [member-replacement, MH12]
include: [_running.yaml]
steps:
  - {hold: swap, when: {verb: delete, resource: services}}
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {scylla/replace: ""}}}
  - {expect: pod/db-dc-a-1, cel: self.metadata.uid != oldPod.metadata.uid, within: 30s}
  - patch: service/db-dc-a-1
    with: {metadata: {labels: {team: blue}}}
  - {fault: lost-reply, when: {verb: delete, resource: services, skip: 1}}
  - release: swap
  - {expect: scyllacluster/db, to: {status: {racks: {a: {readyMembers: 2, conditions: null}}}}, within: 30s}
  - {expect: requests, when: {verb: delete, resource: services}, count: 2}
  - {expect: requests, when: {verb: create, resource: services}, count: 1}
