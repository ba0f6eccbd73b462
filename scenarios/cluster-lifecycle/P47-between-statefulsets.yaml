description: A cluster that version 0.1.0 left without its StatefulSet keeps the image of its pods, and none restarts.
tags: [cluster-lifecycle, P47]
include: [_running.yaml]
never: [{verb: delete}]
steps:
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running}}}
  - stop: operator
  - {status: pg/acid-db, with: {DefaultImage: null}}
  - {delete: sts/acid-db, cascade: orphan}
  - absent: sts/acid-db
  - start: operator
  - {expect: sts/acid-db, to: {spec: {template: {spec: {containers: [{image: "registry.opensource.zalan.do/acid/spilo-14:2.1-p6"}]}}}, status: {readyReplicas: 1}}}
  - advance: 2s
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running}}}
