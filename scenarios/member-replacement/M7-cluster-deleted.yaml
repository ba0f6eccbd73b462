description: A cluster that is being deleted gets no repairs; once it is gone, only its claims remain.
tags: [member-replacement, M7]
include: [_running.yaml]
never: [{verb: [create, delete]}]
steps:
  - patch: scyllacluster/db
    with: {metadata: {finalizers: [example.com/keep]}}
  - delete: scyllacluster/db
  - delete: service/db-client
  - {absent: service/db-client, for: 2s}
  - patch: scyllacluster/db
    with: {metadata: {finalizers: null}}
  - {absent: pods, selector: scylla/cluster=db, within: 40s}
  - {absent: services, selector: scylla/cluster=db}
  - {expect: pvc, selector: scylla/cluster=db, to: {metadata: {deletionTimestamp: null}}, count: 2}
