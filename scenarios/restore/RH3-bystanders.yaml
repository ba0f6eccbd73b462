description: A pod named after the cluster, and one with its labels, survive a restore; only the members go.
tags: [restore, RH3, R11]
include: [_restore.yaml]
given:
  - fixtures/members.yaml
  - {apiVersion: v1, kind: Pod, metadata: {name: example}, spec: &spec {containers: [{name: app, image: app}]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: lookalike, labels: {app: etcd, etcd_cluster: example}}, spec: *spec}
  - {apiVersion: v1, kind: Service, metadata: {name: monitor, labels: {app: etcd, etcd_cluster: example}}, spec: {clusterIP: None}}
steps:
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: {succeeded: true}}
  - expect: pod/example
  - expect: pod/lookalike
  - expect: service/monitor
  - absent: pod/example-00original
