# Scenarios for the HTML report's browser test. Two of them fail on purpose.
settings: {controllers: [etcd-cluster]}
steps:
  - apply:
      apiVersion: etcd.database.coreos.com/v1beta2
      kind: EtcdCluster
      metadata: {name: example}
      spec: {size: 2}
