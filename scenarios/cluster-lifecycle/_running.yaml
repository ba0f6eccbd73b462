# The cluster `acid-db` with one pod, one user and one database, as version 0.1.0 of the operator built it.
include: [_base.yaml]
services:
  sql:
    servers:
      acid-db:
        roles: {postgres: {flags: [superuser, login], password: pw-of-postgres}, app: {flags: [login], password: pw-of-app}}
        databases: {shop: app}
given:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: postgres-pod}}
  - apiVersion: acid.zalan.do/v1
    kind: postgresql
    metadata: {name: acid-db, finalizers: [postgres-operator.acid.zalan.do]}
    spec:
      teamId: acid
      numberOfInstances: 1
      postgresql: {version: "14"}
      volume: {size: 1Gi, storageClass: standard}
      users: {app: []}
      databases: {shop: app}
    status: {PostgresClusterStatus: Running, RunningGeneration: "1", PostgresVersion: "14"}
  - apiVersion: v1
    kind: Secret
    metadata: &child
      name: postgres.acid-db.credentials.postgresql.acid.zalan.do
      labels: &labels {application: spilo, cluster-name: acid-db, team: acid}
      ownerReferences: [{apiVersion: acid.zalan.do/v1, kind: postgresql, name: acid-db, controller: true}]
    stringData: {username: postgres, password: pw-of-postgres}
  - apiVersion: v1
    kind: Secret
    metadata: {<<: *child, name: standby.acid-db.credentials.postgresql.acid.zalan.do}
    stringData: {username: standby, password: pw-of-standby}
  - apiVersion: v1
    kind: Secret
    metadata: {<<: *child, name: app.acid-db.credentials.postgresql.acid.zalan.do}
    stringData: {username: app, password: pw-of-app}
  - apiVersion: v1
    kind: Endpoints
    metadata: &master {<<: *child, name: acid-db, labels: {<<: *labels, spilo-role: master}}
  - apiVersion: v1
    kind: Service
    metadata: *master
    spec: {ports: &ports [{name: postgresql, port: 5432}]}
  - apiVersion: v1
    kind: Service
    metadata: {<<: *child, name: acid-db-repl, labels: {<<: *labels, spilo-role: replica}}
    spec: {ports: *ports, selector: {application: spilo, cluster-name: acid-db, spilo-role: replica}}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {<<: *child, name: postgres-acid-db-pdb}
    spec: {minAvailable: 1, selector: {matchLabels: {application: spilo, cluster-name: acid-db, spilo-role: master}}}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {<<: *child, name: acid-db}
    spec:
      replicas: 1
      serviceName: acid-db
      selector: {matchLabels: {application: spilo, cluster-name: acid-db}}
      updateStrategy: {type: OnDelete}
      volumeClaimTemplates:
        - metadata: {name: pgdata}
          spec: {accessModes: [ReadWriteOnce], storageClassName: standard, resources: {requests: {storage: 1Gi}}}
      template:
        # A release that needs another hash here restarts the pods of every existing cluster.
        metadata: {labels: *labels, annotations: {understudy.dev/template-hash: e7a58ea662ee826f}}
        spec:
          serviceAccountName: postgres-pod
          containers:
            - name: postgres
              image: registry.opensource.zalan.do/acid/spilo-14:2.1-p6
              ports: [{containerPort: 5432}, {containerPort: 8008}, {containerPort: 8080}]
              resources: {requests: {cpu: 100m, memory: 100Mi}, limits: {cpu: "1", memory: 500Mi}}
              volumeMounts: [{name: pgdata, mountPath: /home/postgres/pgdata}]
              env:
                - {name: SCOPE, value: acid-db}
                - {name: PGROOT, value: /home/postgres/pgdata/pgroot}
                - {name: PGVERSION, value: "14"}
                - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
                - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
                - {name: PGUSER_SUPERUSER, value: postgres}
                - {name: PGUSER_STANDBY, value: standby}
                - name: PGPASSWORD_SUPERUSER
                  valueFrom: {secretKeyRef: {name: postgres.acid-db.credentials.postgresql.acid.zalan.do, key: password}}
                - name: PGPASSWORD_STANDBY
                  valueFrom: {secretKeyRef: {name: standby.acid-db.credentials.postgresql.acid.zalan.do, key: password}}
                - {name: DCS_ENABLE_KUBERNETES_API, value: "true"}
                - {name: KUBERNETES_SCOPE_LABEL, value: cluster-name}
                - {name: KUBERNETES_ROLE_LABEL, value: spilo-role}
                - {name: KUBERNETES_LABELS, value: '{"application":"spilo"}'}
                - name: SPILO_CONFIGURATION
                  value: '{"bootstrap":{"dcs":{},"initdb":[{"auth-host":"md5"},{"auth-local":"trust"}]},"postgresql":{}}'
steps:
  - {patch: pod/acid-db-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {remember: pod/acid-db-0, as: oldPod}
