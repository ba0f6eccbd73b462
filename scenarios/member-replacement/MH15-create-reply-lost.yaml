description: A StatefulSet whose create reply is lost, and which the watch does not show, is accepted with no error or delay.
tags: [member-replacement, MH15]
include: [_base.yaml]
steps:
  - freeze: statefulsets
  - {fault: lost-reply, when: {verb: create, resource: statefulsets}}
  - apply: fixtures/one-member.yaml
  - {expect: scyllacluster/small, to: {status: {racks: {a: {members: 1}}}}, within: 5s}
  - {expect: requests, when: {verb: create, resource: statefulsets}, count: 1}
  - thaw: statefulsets
  - {expect: scyllacluster/small, to: {status: {racks: {a: {readyMembers: 1}}}}}
  - {expect: events, to: {reason: CreateStatefulSetFailed}, count: 0}
