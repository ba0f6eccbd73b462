description: Pods without the label, the prefix or a node are skipped, and so are an unhealthy member and an unknown one.
tags: [upgrade-backup, U9]
include: [_required.yaml]
services:
  etcd: {controlPlane: {master-0: unhealthy, master-1: absent, worker: healthy}}
given:
  - fixtures/more-nodes.yaml
  - {apiVersion: v1, kind: Node, metadata: {name: worker}}
  - {apiVersion: v1, kind: Pod, metadata: {name: etcd-a}, spec: &on-worker {nodeName: worker, containers: &app [{name: app, image: app}]}}
  - {apiVersion: v1, kind: Pod, metadata: {name: a-guard, labels: {app: etcd}}, spec: *on-worker}
  - {apiVersion: v1, kind: Pod, metadata: {name: etcd-b, labels: {app: etcd}}, spec: {nodeSelector: {zone: none}, containers: *app}}
steps:
  - expect: pod/cluster-backup
    to: {spec: {nodeName: master-2}}
  - expect: etcds/cluster
    to: {status: {conditions: [{type: UpgradeBackupControllerDegraded, status: "False"}]}}
