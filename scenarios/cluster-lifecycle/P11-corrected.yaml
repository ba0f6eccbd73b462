description: An edit that leaves a manifest invalid only refreshes the message, and one that mends it brings a full pass.
tags: [cluster-lifecycle, P11]
include: [_running.yaml]
steps:
  - {patch: pg/acid-db, with: {spec: {users: {app: [root]}, databases: {more: app}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Invalid}}, cel: self.status.Message.contains('root')}
  - {patch: pg/acid-db, with: {spec: {users: {app: [wheel]}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Invalid}}, cel: self.status.Message.contains('wheel')}
  - {patch: pg/acid-db, with: {spec: {users: {app: []}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "4", Message: null}}}
  - {expect: events, to: {type: Warning, count: 1, involvedObject: {kind: postgresql}}, count: 1}
