description: A closing status that cannot be written is tried again, so the cluster does not stay at Updating.
tags: [cluster-lifecycle, PH16]
include: [_running.yaml]
steps:
  - fault: error
    when: {verb: patch, resource: pg/status, cel: has(request.body.status.RunningGeneration)}
    times: 3
  - {patch: pg/acid-db, with: {spec: {databases: {more: app}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2"}}}
