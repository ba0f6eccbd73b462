description: A new cluster gets one empty member, and defaults go into the pod but not into the spec.
tags: [restore, C1]
include: [_cluster.yaml]
steps:
  - apply: fixtures/new-cluster.yaml
  - expect: etcdcluster/example
    to: {spec: {version: null, repository: null}, status: {phase: Running, currentVersion: 3.6.12}}
  - expect: pods
    count: 1
    to:
      metadata: {labels: {app: etcd, etcd_cluster: example}, annotations: {etcd.version: 3.6.12}}
      spec:
        subdomain: example
        restartPolicy: Never
        automountServiceAccountToken: false
        containers: [{name: etcd, image: "quay.io/coreos/etcd:v3.6.12", command: [--initial-cluster-state=new]}]
        volumes: [{name: etcd-data, emptyDir: {}}]
    cel: self.spec.hostname == self.metadata.name && self.metadata.labels.etcd_node == self.metadata.name
  - expect: requests
    when: {verb: write, resource: etcdclusters/status, cel: "request.body.status.?phase.orValue('') == 'Creating'"}
    count: 1
  - expect: events
    count: 1
    to: {reason: New Member Added}
