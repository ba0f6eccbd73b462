description: An image that runs another version than was asked for is reported, until the manifest asks for that one.
tags: [cluster-lifecycle, P50]
include: [_base.yaml]
services: {sql: {servers: {acid-new: {version: "16"}}}}
steps:
  - apply:
      apiVersion: acid.zalan.do/v1
      kind: postgresql
      metadata: {name: acid-new}
      spec: {teamId: acid, numberOfInstances: 1, dockerImage: "own:1", postgresql: {version: "14"}, volume: {size: 1Gi}}
  - {patch: pod/acid-new-0, with: {metadata: {labels: {spilo-role: master}}}}
  - expect: pg/acid-new
    to:
      status: {PostgresClusterStatus: CreateFailed, Message: "spec.postgresql.version: the image own:1 runs Postgres 16, not 14"}
  - {patch: pg/acid-new, with: {spec: {postgresql: {version: "16"}}}}
  - {expect: pod/acid-new-0, to: {spec: {containers: [{env: [{name: PGVERSION, value: "16"}]}]}}}
  - {patch: pod/acid-new-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {expect: pg/acid-new, to: {status: {PostgresClusterStatus: Running, PostgresVersion: "16"}}}
