apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sandbox-controller
rules:
  - {apiGroups: [example.com], resources: [sandboxes], verbs: [list, watch]}
  - {apiGroups: [example.com], resources: [sandboxes/status], verbs: [update]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}
