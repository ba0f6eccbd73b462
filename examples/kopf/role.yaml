apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: backup-operator
rules:
  - {apiGroups: [example.com], resources: [backups], verbs: [list, watch, patch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [create]}
  # What kopf itself uses.
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch]}
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
