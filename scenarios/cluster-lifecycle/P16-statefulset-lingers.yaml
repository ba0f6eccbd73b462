description: A StatefulSet that has not gone after 30 seconds fails the update, which is retried until it has.
tags: [cluster-lifecycle, P16]
include: [_running.yaml]
steps:
  - {patch: sts/acid-db, with: {metadata: {finalizers: [example.com/keep]}}}
  - {patch: pg/acid-db, with: {spec: {volume: {storageClass: fast}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Updating}}, for: 20s}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: UpdateFailed}}, cel: self.status.Message.contains('has not gone'), within: 15s}
  - {patch: sts/acid-db, with: {metadata: {finalizers: null}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2"}}}
