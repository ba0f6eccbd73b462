description: What the pod's manifest shows does not open the backup, and neither does the login of an earlier seed pod.
tags: [restore, R24, RH10]
include: [_seeding.yaml]
settings: {seedRetryDelay: 1s}
steps:
  - expect: pods
    to:
      spec:
        initContainers:
          - name: fetch-backup
            command: ["etcd-restore-operator.understudy-system.svc:19999"]
            env: [{valueFrom: {secretKeyRef: {name: "${credentials.metadata.name}", key: login}}}]
    cel: self.spec.initContainers[1].command.exists(word, word.startsWith('https://example.default.restore.invalid:'))
  - call: backup
    path: &path /v1/backup/example?namespace=default&uid=${restore.metadata.uid}
    to: &refused {status: 403, body: "the backup is served only for the seed pod's login\n"}
  - pod: ${credentials.metadata.name}
    becomes: failed
  - expect: secrets
    count: 2
    to: {metadata: {ownerReferences: [{kind: EtcdRestore}]}}
  - call: backup
    path: *path
    headers: {authorization: "Basic ${credentials.data.login}"}
    to: *refused
  - delete: etcdrestore/example
  - expect: secrets
    count: 0
    to: {metadata: {ownerReferences: [{kind: EtcdRestore}]}}
