# Every scenario runs under this role, so a missing verb fails a test.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: understudy-operator
  namespace: understudy-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: understudy-operator
rules:
  # All controllers.
  - {apiGroups: [""], resources: [events], verbs: [get, create, patch]}

  # restore and etcd-cluster.

  # upgrade-backup.

  # member-replacement.

  # cluster-lifecycle.

  # deletion.
  - {apiGroups: [garden.sapcloud.io], resources: [backupinfrastructures], verbs: [get, list, watch, patch]}
  - {apiGroups: [garden.sapcloud.io], resources: [backupinfrastructures/status], verbs: [patch]}
  - {apiGroups: [garden.sapcloud.io], resources: [seeds], verbs: [get]}
  - {apiGroups: [""], resources: [secrets], verbs: [get]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: understudy-operator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: understudy-operator}
subjects:
  - {kind: ServiceAccount, name: understudy-operator, namespace: understudy-system}
