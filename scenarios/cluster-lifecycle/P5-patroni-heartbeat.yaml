description: The annotations that Patroni rewrites every few seconds start no pass, and so open no connection.
tags: [cluster-lifecycle, P5]
include: [_running.yaml]
steps:
  - advance: 4s
  - {patch: endpoints/acid-db, with: {metadata: {annotations: {leader: acid-db-0, renewTime: just now}}}}
  - {expect: requests, when: {verb: get, resource: pg}, count: 0, for: 1s}
  - {patch: pod/acid-db-0, with: {metadata: {annotations: {status: '{"xlog_location":1}'}}}}
  - {expect: requests, when: {verb: get, resource: pg}, count: 0, for: 1s}
