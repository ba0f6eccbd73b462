description: The members' account, role and disruption budget are put back, and the role follows the members.
tags: [member-replacement, M37]
include: [_running.yaml]
steps:
  - delete: serviceaccount/db-member
  - delete: rolebinding/db-sidecar
  - {patch: poddisruptionbudget/db, with: {spec: {maxUnavailable: 2}}}
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [{name: a, members: 3, storage: {capacity: 1Gi}}]}}}
  - {expect: scyllacluster/db, to: {status: {message: null, racks: {a: {members: 3, readyMembers: 3, conditions: null}}}}, within: 40s}
  - expect: serviceaccount/db-member
  - {expect: rolebinding/db-sidecar, to: {roleRef: {name: db-sidecar}, subjects: [{name: db-member}]}}
  - {expect: role/db-sidecar, to: {rules: [{verbs: [patch], resourceNames: [db-dc-a-2]}]}}
  - {expect: poddisruptionbudget/db, to: {spec: {maxUnavailable: 1}}}
