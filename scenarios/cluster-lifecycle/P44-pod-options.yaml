description: env, tls, tolerations and nodeAffinity reach the pod, cause no further write, and go when they leave the manifest.
tags: [cluster-lifecycle, P44]
include: [_running.yaml]
given: [{apiVersion: v1, kind: Node, metadata: {name: first, labels: {disk: fast}}, status: {conditions: [{type: Ready, status: "True"}]}}]
steps:
  - patch: pg/acid-db
    with:
      spec:
        env:
          - &bucket {name: WAL_S3_BUCKET, value: wal}
          - &node {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          - {name: SCOPE, value: other}
        tls: {secretName: server, caFile: ca.crt}
        tolerations: &tolerations [{key: databases, operator: Exists, effect: NoSchedule}]
        nodeAffinity: &affinity
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: In, values: [fast]}]}]
  - expect: pod/acid-db-0
    to:
      spec:
        tolerations: *tolerations
        affinity: {nodeAffinity: *affinity}
        securityContext: {fsGroup: 103}
        volumes: [{name: tls, secret: {secretName: server, defaultMode: 0640}}]
        containers:
          - volumeMounts: [{name: tls, mountPath: /tls}]
            env:
              - *bucket
              - *node
              - {name: SCOPE, value: acid-db}
              - {name: SSL_CERTIFICATE_FILE, value: /tls/tls.crt}
              - {name: SSL_PRIVATE_KEY_FILE, value: /tls/tls.key}
              - {name: SSL_CA_FILE, value: /tls/ca.crt}
  - {patch: pod/acid-db-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "2", Message: null, WaitingForPatroniSince: null}}}
  - {expect: events, to: {reason: IgnoredFields, message: "no effect: spec.env.SCOPE"}, count: 1}
  - restart: operator
  - {expect: requests, when: {verb: write}, count: 0, for: 2s}
  - {patch: pg/acid-db, with: {spec: {env: null, tls: null, tolerations: null, nodeAffinity: null}}}
  - expect: pod/acid-db-0
    to: {spec: {affinity: null}}
    cel: size(self.spec.containers[0].env) == size(oldPod.spec.containers[0].env) && !self.spec.volumes.exists(v, v.name == 'tls')
  - {patch: pod/acid-db-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running, RunningGeneration: "3", Message: null, WaitingForPatroniSince: null}}}
