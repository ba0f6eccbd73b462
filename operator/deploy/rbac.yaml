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
  - {apiGroups: [etcd.database.coreos.com], resources: [etcdrestores], verbs: [get, list, watch, patch]}
  - {apiGroups: [etcd.database.coreos.com], resources: [etcdclusters], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [etcd.database.coreos.com], resources: [etcdrestores/status, etcdclusters/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods, services, persistentvolumeclaims], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [patch]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, create]}
  - {apiGroups: [""], resources: [namespaces], verbs: [get]}

  # upgrade-backup.
  - {apiGroups: [config.openshift.io], resources: [clusterversions, clusteroperators], verbs: [get, list, watch]}
  - {apiGroups: [config.openshift.io], resources: [clusteroperators/status], resourceNames: [etcd], verbs: [patch]}
  - {apiGroups: [operator.openshift.io], resources: [etcds], verbs: [get, list, watch, patch]}
  - {apiGroups: [operator.openshift.io], resources: [etcds/status], verbs: [patch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, delete]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [etcd-client], verbs: [get]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [etcd-ca-bundle], verbs: [get]}

  # member-replacement.
  - {apiGroups: [scylla.scylladb.com], resources: [scyllaclusters], verbs: [get, list, watch]}
  - {apiGroups: [scylla.scylladb.com], resources: [scyllaclusters/status], verbs: [patch]}
  - {apiGroups: [apps], resources: [statefulsets], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [services], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [pods, persistentvolumeclaims], verbs: [get, list, watch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [create]}
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [get, patch]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [get, list, watch, create]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [get, list, watch, create, patch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch, create, patch]}

  # cluster-lifecycle.
  - {apiGroups: [acid.zalan.do], resources: [postgresqls], verbs: [get, list, watch, patch]}
  - {apiGroups: [acid.zalan.do], resources: [postgresqls/status], verbs: [patch]}
  - {apiGroups: [apps], resources: [statefulsets], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [endpoints, services, secrets], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, patch, delete]}
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [create]}
  - {apiGroups: [""], resources: [serviceaccounts], resourceNames: [postgres-pod], verbs: [get, list, watch, patch]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [get, list, watch, create, patch, delete]}
  # Kubernetes lets the operator grant Patroni only what it may do itself, hence get and patch.
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch, delete]}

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
---
# Leader election, in the operator's own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: understudy-operator-election
  namespace: understudy-system
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: understudy-operator-election
  namespace: understudy-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: understudy-operator-election}
subjects:
  - {kind: ServiceAccount, name: understudy-operator, namespace: understudy-system}
