# Three healthy members to choose from. A fault may change the choice, so a scenario checks it with `expect: requests`.
given: [fixtures/more-nodes.yaml]
explore:
  allow:
    - target: pod/cluster-backup
      path: spec.nodeName
      reason: A member whose health check fails is skipped, and the next node takes the backup.
    - target: clusteroperator/etcd
      path: status.conditions[1].message
      reason: The approval names that node.
    - target: etcds/cluster
      path: metadata.annotations.understudy.dev/last-failed-backup-node
      reason: So does the record of a failure.
