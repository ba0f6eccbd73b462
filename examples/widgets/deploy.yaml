apiVersion: apps/v1
kind: Deployment
metadata: {name: widgets, namespace: widgets}
spec:
  selector: {matchLabels: {app: widgets}}
  template:
    metadata: {labels: {app: widgets}}
    spec:
      serviceAccountName: widgets
      containers: [{name: operator, image: widgets}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: widgets, namespace: widgets}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: widgets}
rules:
  - {apiGroups: [example.com], resources: [widgets], verbs: [list, watch]}
  - {apiGroups: [example.com], resources: [widgets/status], verbs: [patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: widgets}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: widgets}
subjects: [{kind: ServiceAccount, name: widgets, namespace: widgets}]
