# All the flow's invariants: those about Kubernetes, and these about Postgres. No call can drop a role or a database.
include: [_kubernetes.yaml]
always:
  # A password is in a Secret before it is set.
  - service('sql').strayPasswords == 0
never:
  # Running is claimed only once the databases are as listed.
  - verb: patch
    resource: postgresqls/status
    cel: >-
      request.body.status.?PostgresClusterStatus.orValue('') == 'Running'
      && old != null && old.metadata.resourceVersion == request.body.metadata.resourceVersion && old.spec.numberOfInstances > 0
      && old.spec.?databases.orValue({}).exists(name,
        service('sql').servers[?request.name].?databases[?name].orValue('') != old.spec.databases[name])
