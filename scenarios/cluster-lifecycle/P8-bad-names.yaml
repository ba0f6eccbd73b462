description: A manifest with a bad name or no team is Invalid, with one Warning, and the cluster beside it is still served.
tags: [cluster-lifecycle, P8, bad-input]
include: [_running.yaml]
x-pg: &pg {apiVersion: acid.zalan.do/v1, kind: postgresql}
x-spec: &spec {teamId: acid, numberOfInstances: 1, postgresql: {version: "14"}, volume: {size: 1Gi}}
never: [{verb: create, cel: "request.resource != 'events' && request.name != 'acid-db-repl'"}]
steps:
  - apply:
      - {<<: *pg, metadata: {name: other-db}, spec: *spec}
      - {<<: *pg, metadata: {name: acid-with.dot}, spec: *spec}
      - {<<: *pg, metadata: {name: acid-name-that-is-one-character-longer-than-the-limit-of-58}, spec: *spec}
      - {<<: *pg, metadata: {name: no-team}, spec: {<<: *spec, teamId: ""}}
  - expect: pg
    to: {metadata: {finalizers: null}, status: {PostgresClusterStatus: Invalid}}
    cel: "self.status.Message.startsWith(self.metadata.name == 'no-team' ? 'spec.teamId' : 'metadata.name')"
    count: 4
  - delete: service/acid-db-repl
  - expect: service/acid-db-repl
  - {expect: events, to: {type: Warning, reason: Create, count: 1}, count: 4}
