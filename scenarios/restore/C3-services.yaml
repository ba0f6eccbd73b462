description: Both services are made, and made again when they are lost, even while the cluster is paused.
tags: [restore, C3]
include: [_running.yaml]
steps:
  - patch: etcdcluster/example
    with: {spec: {paused: true}}
  - delete: services
    selector: etcd_cluster=example
  - expect: service/example-client
    to:
      metadata: {ownerReferences: [{kind: EtcdCluster, name: example}]}
      spec: {selector: {app: etcd, etcd_cluster: example}, ports: [{name: client, port: 2379}]}
  - expect: service/example
    to: {spec: {clusterIP: None, publishNotReadyAddresses: true, ports: [{name: client, port: 2379}, {name: peer, port: 2380}]}}
  - expect: etcdcluster/example
    to: {status: {serviceName: example-client, clientPort: 2379}}
