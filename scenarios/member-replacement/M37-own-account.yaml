description: An account that the user made is used as it is.
tags: [member-replacement, M37]
include: [_base.yaml]
given:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: small-member}, imagePullSecrets: [{name: mirror}]}
never: [{verb: write, resource: serviceaccounts}]
steps:
  - apply: fixtures/one-member.yaml
  - {expect: scyllacluster/small, to: {status: {message: null, racks: {a: {readyMembers: 1}}}}}
  - {expect: rolebinding/small-sidecar, to: {subjects: [{name: small-member}]}}
