description: What a scenario writes in a controller's place stays as it is written.
given:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: default}, imagePullSecrets: [{name: registry}]}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: kube-root-ca.crt}, data: {ca.crt: ours}}
  - {apiVersion: v1, kind: Node, metadata: {name: up}}
  - {apiVersion: v1, kind: Node, metadata: {name: new}, spec: {taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]}}
  - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: a}, ports: [{port: 80}]}}
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: agent}
    spec:
      selector: {matchLabels: {app: a}}
      template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: app}]}}
steps:
  - {absent: endpoints/web}
  - apply: {apiVersion: v1, kind: Endpoints, metadata: {name: web}, subsets: [{addresses: [{ip: 10.1.0.1}]}]}
  - {status: daemonset/agent, with: {desiredNumberScheduled: 3, numberReady: 2}}
  - {patch: service/web, with: {metadata: {labels: {a: b}}}}
  - {expect: endpoints, to: {subsets: [{addresses: [{ip: 10.1.0.1}]}]}, count: 1}
  - {expect: daemonset/agent, to: {status: {numberReady: 2}}}
  - {absent: pods}
  - {expect: serviceaccount/default, to: {imagePullSecrets: [{name: registry}]}}
  - {expect: configmap/kube-root-ca.crt, to: {data: {ca.crt: ours}}}
  - {expect: node/up, to: {spec: {taints: null}}}
  - {expect: node/new, to: {spec: {taints: [{key: node.kubernetes.io/not-ready}]}}}
