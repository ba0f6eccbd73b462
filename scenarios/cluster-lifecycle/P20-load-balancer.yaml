description: A load balancer is turned on, given other ranges and turned off, all in the same Service.
tags: [cluster-lifecycle, P20]
include: [_running.yaml]
steps:
  - {remember: service/acid-db-repl, as: plain}
  - {patch: pg/acid-db, with: {spec: {replicaLoadBalancer: true, allowedSourceRanges: [10.0.0.0/8]}}}
  - expect: service/acid-db-repl
    to:
      metadata:
        annotations:
          external-dns.alpha.kubernetes.io/hostname: db-repl.acid.db.example.com
          service.beta.kubernetes.io/aws-load-balancer-connection-idle-timeout: "3600"
      spec: {type: LoadBalancer, loadBalancerSourceRanges: [10.0.0.0/8]}
  - {patch: pg/acid-db, with: {spec: {allowedSourceRanges: [192.0.2.0/24]}}}
  - {expect: service/acid-db-repl, cel: "self.spec.loadBalancerSourceRanges == ['192.0.2.0/24']"}
  - {patch: pg/acid-db, with: {spec: {enableReplicaLoadBalancer: false}}}
  - expect: service/acid-db-repl
    to: {metadata: {uid: "${plain.metadata.uid}", annotations: null}}
    cel: self.spec == plain.spec
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "4"}}}
