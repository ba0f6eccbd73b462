description: An edit that the API server refuses shows in the status, and the rack does not pass for up to date.
tags: [member-replacement, M43]
include: [_running.yaml]
given:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: {name: one-version}
    spec:
      matchConstraints: {resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [statefulsets]}]}
      validations: [{expression: "object.spec.template.spec.containers[0].image.endsWith(':4.4.2')", message: not approved}]
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata: {name: one-version}
    spec: {policyName: one-version, validationActions: [Deny]}
steps:
  - {patch: scyllacluster/db, with: {spec: {version: 4.4.3}}}
  - {expect: scyllacluster/db, cel: "self.status.?message.orValue('').contains('not approved')"}
  - {expect: scyllacluster/db, to: {status: {observedGeneration: 2, racks: {a: {stale: true}}}}}
  - {patch: scyllacluster/db, with: {spec: {version: 4.4.2}}}
  - {expect: scyllacluster/db, to: {status: {observedGeneration: 3, message: null, racks: {a: {stale: false}}}}}
