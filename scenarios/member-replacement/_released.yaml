# The cluster `db` with one rack of two ready members, as version 0.1.0 built it: without the sidecar.
include: [_base.yaml]
given:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: db-member}}
  - apiVersion: scylla.scylladb.com/v1
    kind: ScyllaCluster
    metadata: {name: db}
    spec:
      version: 4.4.2
      datacenter: {name: dc, racks: [{name: a, members: 2, storage: {capacity: 1Gi}}]}
    status:
      observedGeneration: 1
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
      updateStrategy: {type: RollingUpdate}
      template:
        metadata: {labels: *versioned}
        spec:
          serviceAccountName: db-member
          containers:
            - {name: scylla, image: "docker.io/scylladb/scylla:4.4.2", volumeMounts: [{name: data, mountPath: /var/lib/scylla}]}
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
