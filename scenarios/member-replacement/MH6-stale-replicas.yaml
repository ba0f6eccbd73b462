description: A cached replica count does not cost a member its claim while the live StatefulSet still runs it.
tags: [member-replacement, MH6]
include: [_running.yaml]
steps:
  - freeze: statefulsets
  - patch: statefulset/db-dc-a
    with: {spec: {replicas: 3}}
  - {expect: pod/db-dc-a-2, to: {status: {phase: Running}}}
  - apply: fixtures/left-service.yaml
  - {expect: requests, when: {verb: get, resource: statefulsets}}
  - {expect: requests, when: {verb: delete}, count: 0, for: 2s}
  - thaw: statefulsets
  - {absent: pvc/data-db-dc-a-2, description: Now the member is scaled away first.}
  - {expect: scyllacluster/db, to: {status: {racks: {a: {members: 2, readyMembers: 2, conditions: null}}}}}
