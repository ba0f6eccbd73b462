description: A load balancer with an empty list of ranges is open to nobody outside.
tags: [cluster-lifecycle, PH18]
include: [_running.yaml]
steps:
  - {patch: pg/acid-db, with: {spec: {enableMasterLoadBalancer: true, allowedSourceRanges: []}}}
  - expect: service/acid-db
    to: {metadata: {annotations: {external-dns.alpha.kubernetes.io/hostname: db.acid.db.example.com}}, spec: {type: LoadBalancer}}
    cel: self.spec.loadBalancerSourceRanges == ['127.0.0.1/32']
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2"}}}
