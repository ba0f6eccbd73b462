description: Workloads that wait for a dependent in the foreground lose their pods, and make nothing anew meanwhile.
x-template: &template {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: app}]}}
x-owner: &owner {apiVersion: apps/v1, name: a, blockOwnerDeletion: true}
given:
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: a}
    spec: &spec {replicas: 2, selector: {matchLabels: {app: a}}, template: *template}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: *spec}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: set, finalizers: [example.com/hold], ownerReferences: [{<<: *owner, kind: StatefulSet}]}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: deployment, finalizers: [example.com/hold], ownerReferences: [{<<: *owner, kind: Deployment}]}
steps:
  - {expect: pods, count: 4}
  - {delete: statefulset/a, cascade: foreground}
  - {delete: deployment/a, cascade: foreground}
  - {expect: pods, count: 0}
  - expect: statefulset/a
    to: {metadata: {finalizers: [foregroundDeletion]}, status: {replicas: 0}}
  - {patch: configmaps, selector: {}, with: {metadata: {finalizers: null}}}
  - absent: statefulset/a
  - absent: deployment/a
