description: The counts stay current while the spec is unusable, and while the cluster is being deleted.
tags: [member-replacement, M43]
include: [_running.yaml]
never: [{verb: [create, delete], resource: services}, {verb: write, resource: statefulsets}]
steps:
  - {patch: scyllacluster/db, with: {metadata: {finalizers: [example.com/keep]}, spec: {version: not a tag}}}
  - {expect: scyllacluster/db, cel: "self.status.?message.orValue('').contains('spec.version')"}
  - {pod: db-dc-a-1, becomes: unready}
  - {expect: scyllacluster/db, to: {status: {racks: {a: {readyMembers: 1}}}}}
  - delete: scyllacluster/db
  - {pod: db-dc-a-0, becomes: unready}
  - {expect: scyllacluster/db, to: {status: {racks: {a: {readyMembers: 0}}}}}
