# The cluster `db` with one rack of two ready members, as the operator builds it.
include: [_base.yaml]
given:
  - apiVersion: scylla.scylladb.com/v1
    kind: ScyllaCluster
    metadata: {name: db}
    spec:
      version: 4.4.2
      datacenter: {name: dc, racks: [{name: a, members: 2, storage: {capacity: 1Gi}}]}
    status:
      observedGeneration: 1
      sidecar: true
      racks: {a: {version: 4.4.2, members: 2, readyMembers: 2, updatedMembers: 2, stale: false}}
  - apiVersion: v1
    kind: Service
    metadata:
      name: db-client
      labels: &cluster
        {app: scylla, app.kubernetes.io/name: scylla, app.kubernetes.io/managed-by: scylla-operator, scylla/cluster: db}
      ownerReferences: &owner [{apiVersion: scylla.scylladb.com/v1, kind: ScyllaCluster, name: db, controller: true}]
    spec:
      clusterIP: None
      selector: *cluster
      ports: [{name: prometheus, port: 9180}, {name: agent-prometheus, port: 5090}]
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: db-member, labels: *cluster, ownerReferences: *owner}}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: &sidecar {name: db-sidecar, labels: *cluster, ownerReferences: *owner}
    rules:
      - {apiGroups: [""], resources: [pods], verbs: [list]}
      - {apiGroups: [""], resources: [services], verbs: [list, watch]}
      - {apiGroups: [""], resources: [services], verbs: [patch], resourceNames: [db-client, db-dc-a-0, db-dc-a-1]}
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: *sidecar
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: db-sidecar}
    subjects: [{kind: ServiceAccount, name: db-member, namespace: default}]
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: db, labels: *cluster, ownerReferences: *owner}
    spec: {maxUnavailable: 1, selector: {matchLabels: *cluster}}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: db-dc-a
      labels: &versioned {<<: *cluster, scylla/datacenter: dc, scylla/rack: a, scylla/scylla-version: 4.4.2}
      ownerReferences: *owner
    spec:
      replicas: 2
      serviceName: db-client
      selector: {matchLabels: &rack {<<: *cluster, scylla/datacenter: dc, scylla/rack: a}}
      updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 0}}
      template:
        metadata: {labels: *versioned}
        spec:
          serviceAccountName: db-member
          terminationGracePeriodSeconds: 900
          volumes: [{name: understudy-sidecar, emptyDir: {}}]
          initContainers:
            - name: understudy-sidecar
              image: "operator:1"
              args: [install-sidecar, /mnt/understudy]
              resources: {requests: &small {cpu: 100m, memory: 128Mi}, limits: *small}
              volumeMounts: [&copy {name: understudy-sidecar, mountPath: /mnt/understudy}]
          containers:
            - name: scylla
              image: "docker.io/scylladb/scylla:4.4.2"
              command: [/mnt/understudy/understudy-operator, sidecar]
              args: [--cluster=db, --datacenter=dc, --rack=a, "--probe-address=0.0.0.0:9190", "--", --developer-mode=0]
              env: [{name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
              readinessProbe: {httpGet: {path: /readyz, port: 9190}, timeoutSeconds: 10}
              livenessProbe: {httpGet: {path: /healthz, port: 9190}, timeoutSeconds: 10, failureThreshold: 60}
              securityContext: {runAsUser: 0}
              volumeMounts: [{name: data, mountPath: /var/lib/scylla}, *copy]
      volumeClaimTemplates:
        - metadata: {name: data, labels: *rack}
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - apiVersion: v1
    kind: Service
    metadata: {name: db-dc-a-0, labels: &seed {<<: *rack, scylla/seed: ""}, ownerReferences: *owner}
    spec: &member
      selector: {statefulset.kubernetes.io/pod-name: db-dc-a-0}
      publishNotReadyAddresses: true
      ports:
        - {name: inter-node-communication, port: 7000}
        - {name: ssl-inter-node-communication, port: 7001}
        - {name: jmx-monitoring, port: 7199}
        - {name: cql, port: 9042}
        - {name: cql-ssl, port: 9142}
        - {name: agent-api, port: 10001}
        - {name: thrift, port: 9160}
  - apiVersion: v1
    kind: Service
    metadata: {name: db-dc-a-1, labels: *seed, ownerReferences: *owner}
    spec: {<<: *member, selector: {statefulset.kubernetes.io/pod-name: db-dc-a-1}}
steps:
  - expect: statefulset/db-dc-a
    to: {status: {readyReplicas: 2}}
  - {remember: service/db-dc-a-1, as: oldService}
  - {remember: pvc/data-db-dc-a-1, as: oldClaim}
  - {remember: pod/db-dc-a-1, as: oldPod}
