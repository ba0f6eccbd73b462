description: A restore that version 0.1.0 left under way has its backup proven, and completes in the version of the old cluster.
tags: [restore, R29]
cases:
  # The old cluster is still there, and its claims are kept.
  replacing:
    status: {phase: Replacing, savedCluster: &saved {uid: old-uid, spec: {size: 3}}}
    given:
      - {apiVersion: etcd.database.coreos.com/v1beta2, kind: EtcdCluster, metadata: {name: example, uid: old-uid}, spec: {size: 3}, status: {phase: Running}}
      - fixtures/members.yaml
      - fixtures/claims.yaml
  cluster-deleted:
    status: {phase: Replacing, savedCluster: *saved}
    given: []
  # The new cluster is there, and has no pod yet.
  seeding:
    status: {phase: Seeding, savedCluster: *saved, restoredUID: new-uid, seedAttempt: 1}
    given:
      - apiVersion: etcd.database.coreos.com/v1beta2
        kind: EtcdCluster
        metadata: {name: example, uid: new-uid, annotations: {understudy.dev/restored-by: restore-uid}}
        spec: {size: 3, paused: true}
include: [_store.yaml]
settings: {controllers: [restore, etcd-cluster]}
given:
  - ${case.given}
  - apiVersion: etcd.database.coreos.com/v1beta2
    kind: EtcdRestore
    metadata: {name: example, uid: restore-uid, finalizers: [understudy.dev/restore]}
    spec: {etcdCluster: {name: example}, backupStorageType: S3, s3: {path: backups/etcd.db, awsSecret: aws}}
    status: ${case.status}
steps:
  - expect: etcdrestore/example
    to: {metadata: {finalizers: null}, status: {succeeded: true}}
  - expect: etcdcluster/example
    to: {status: {size: 3, currentVersion: 3.2.13, conditions: [{type: Available, status: "True"}]}}
  - expect: etcd
    to: {clusters: {default/example: {data: backup}}}
