# A restore on its last attempt, with the status and the seed pod that version 0.1.0 would have left. The operator is stopped.
include: [_store.yaml]
settings: {controllers: [restore], seedRetryDelay: 1s}
kubelet: manual
given:
  - apiVersion: etcd.database.coreos.com/v1beta2
    kind: EtcdCluster
    metadata: {name: example, uid: new-uid, annotations: {understudy.dev/restored-by: restore-uid}}
    spec: {size: 3, paused: true}
  - apiVersion: etcd.database.coreos.com/v1beta2
    kind: EtcdRestore
    metadata: {name: example, uid: restore-uid, finalizers: [understudy.dev/restore]}
    spec: {etcdCluster: {name: example}, backupStorageType: S3, s3: {path: backups/etcd.db, awsSecret: aws}}
    status: {phase: Seeding, savedCluster: {uid: old-uid, spec: {size: 3}}, restoredUID: new-uid, seedAttempt: 3}
steps:
  - description: A seed pod's name derives from the restore's uid, so the operator is left to find it.
    expect: pods
    count: 1
  - remember: pod/${objects('pods')[0].metadata.name}
    as: seed
  - stop: operator
  - delete: pod/${seed.metadata.name}
  - delete: secret/${seed.metadata.name}
  - absent: pods
  - status: etcdrestore/example
    with: {backup: null, etcdVersion: null}
  - apply:
      apiVersion: v1
      kind: Pod
      metadata:
        name: ${seed.metadata.name}
        labels: ${seed.metadata.labels}
        annotations: {etcd.version: 3.2.13}
        ownerReferences: ${seed.metadata.ownerReferences}
      spec:
        restartPolicy: Never
        automountServiceAccountToken: false
        initContainers:
          - {name: fetch-backup, image: curl, command: [curl, "http://etcd-restore-operator.understudy-system.svc:19999"]}
        containers: [{name: etcd, image: "quay.io/coreos/etcd:v3.2.13"}]
