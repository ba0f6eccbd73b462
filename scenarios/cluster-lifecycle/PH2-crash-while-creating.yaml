description: Creation goes on after a crash and after a lost reply, and makes each child once.
tags: [cluster-lifecycle, PH2]
include: [_base.yaml]
steps:
  - {fault: crash, when: {verb: create, resource: services}}
  - {fault: lost-reply, when: {verb: create, resource: statefulsets}}
  - apply: fixtures/new.yaml
  - expect: pod/acid-new-0
  - {expect: requests, when: {verb: create, resource: services}, count: 2}
  - {patch: pod/acid-new-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {expect: pg/acid-new, to: {status: {PostgresClusterStatus: Running}}}
