description: A service that holds the name and is not the cluster's is neither adopted nor fought over.
tags: [restore, C3]
include: [_cluster.yaml]
given:
  - {apiVersion: v1, kind: Service, metadata: {name: example-client}, spec: {ports: [{port: 80}]}}
  - fixtures/new-cluster.yaml
never:
  - {verb: write, resource: services, name: example-client}
steps:
  - expect: etcdcluster/example
    to: {status: {conditions: [{type: Available, status: "True"}]}}
    for: 3s
