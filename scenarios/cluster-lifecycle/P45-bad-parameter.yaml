description: A replica that runs but gets no role with a bad parameter is replaced when that is corrected, and the master stays.
tags: [cluster-lifecycle, P45]
include: [_pair.yaml]
never: [{verb: delete, name: acid-db-0}]
steps:
  - {patch: pg/acid-db, with: {spec: {postgresql: {parameters: {shared_buffers: 1TB}}}}}
  - {expect: pod/acid-db-1, cel: "self.spec.containers[0].env.exists(e, e.?value.orValue('').contains('1TB'))"}
  - {patch: pg/acid-db, with: {spec: {postgresql: {parameters: null}}}}
  - {expect: pod/acid-db-1, cel: self.metadata.annotations == oldPod.metadata.annotations, within: 40s}
  - {patch: pod/acid-db-1, with: {metadata: {labels: {spilo-role: replica}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "4", Message: null, WaitingForPatroniSince: null}}}
