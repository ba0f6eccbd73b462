description: The seed pod gets the cluster's certificates and every setting of its pod policy.
tags: [restore, R18]
include: [_store.yaml]
settings: {controllers: [restore]}
kubelet: manual
given:
  - apiVersion: etcd.database.coreos.com/v1beta2
    kind: EtcdCluster
    metadata: {name: example}
    spec:
      size: 3
      version: v3.6.4
      repository: registry.example.com/etcd
      TLS: {static: {operatorSecret: client, member: {peerSecret: peer, serverSecret: server}}}
      pod:
        labels: {team: a}
        annotations: {note: b}
        nodeSelector: {disk: ssd}
        antiAffinity: true
        tolerations: [{key: dedicated, operator: Exists}]
        resources: {limits: {cpu: 1}}
        etcdEnv: [{name: ETCD_QUOTA_BACKEND_BYTES, value: "8589934592"}]
        securityContext: {runAsUser: 1000, fsGroup: 1000}
        busyboxImage: registry.example.com/busybox
        persistentVolumeClaimSpec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
        DNSTimeoutInSecond: 20
        ClusterDomain: .example.local
steps:
  - apply: fixtures/restore.yaml
  - expect: pods
    to:
      metadata: {labels: {team: a, app: etcd}, annotations: {note: b, etcd.version: 3.6.4}}
      spec:
        nodeSelector: {disk: ssd}
        affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname}]}}
        tolerations: [{key: dedicated}]
        securityContext: {runAsUser: 1000}
        initContainers:
          - {name: check-dns, image: registry.example.com/busybox, command: ["20"]}
          - {name: restore-datadir, image: "registry.example.com/etcd:v3.6.4", command: [etcdutl]}
        containers:
          - resources: {limits: {cpu: "1"}}
            env: [{name: ETCD_QUOTA_BACKEND_BYTES}]
            command: [--peer-client-cert-auth=true, --cert-file=/etc/etcdtls/member/server-tls/server.crt]
            volumeMounts:
              - {mountPath: /etc/etcdtls/member/peer-tls}
              - {mountPath: /etc/etcdtls/member/server-tls}
              - {mountPath: /etc/etcdtls/operator/etcd-tls}
        volumes: [{secret: {secretName: peer}}, {secret: {secretName: server}}, {secret: {secretName: client}}]
    cel:
      - >-
        '--advertise-client-urls=https://' + self.metadata.name + '.example.default.svc.example.local:2379'
        in self.spec.containers[0].command
      - "!(self.spec.initContainers[2].command + self.spec.containers[0].command).exists(w, w.contains('http://'))"
      - objects('persistentvolumeclaims')[0].metadata.name == self.spec.volumes[0].persistentVolumeClaim.claimName
