description: A cached Service that predates the load balancer does not pass for one that was turned off.
tags: [cluster-lifecycle, P20]
include: [_running.yaml]
steps:
  - freeze: services
  - {patch: pg/acid-db, with: {spec: {enableMasterLoadBalancer: true}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2"}}}
  - {patch: pg/acid-db, with: {spec: {enableMasterLoadBalancer: false}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "3"}}}
  - {expect: service/acid-db, to: {spec: {type: ClusterIP}}}
