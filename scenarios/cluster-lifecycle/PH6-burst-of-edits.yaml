description: Edits that arrive during a reconcile start no second one beside it, and the last of them wins.
tags: [cluster-lifecycle, PH6]
include: [_running.yaml]
steps:
  - {hold: first, when: {verb: patch, resource: services}}
  - {patch: pg/acid-db, with: {spec: {enableMasterLoadBalancer: true, allowedSourceRanges: [10.1.0.0/16]}}}
  - {patch: pg/acid-db, with: {spec: {allowedSourceRanges: [10.2.0.0/16]}}}
  - {patch: pg/acid-db, with: {spec: {allowedSourceRanges: [10.3.0.0/16]}}}
  - {expect: requests, when: {verb: get}, count: 0, for: 1s}
  - release: first
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "4"}}}
  - {expect: service/acid-db, cel: "self.spec.loadBalancerSourceRanges == ['10.3.0.0/16']"}
  - {expect: requests, when: {verb: patch, resource: services}, count: 2}
