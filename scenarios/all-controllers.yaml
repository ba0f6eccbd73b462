description: >-
  All five flows run side by side in one cluster, through a crash, and none touches what belongs to another.
tags: [all-controllers]
namespace: openshift-etcd
given:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: small-member}}
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: postgres-pod}}
  - restore/fixtures/aws.yaml
  - restore/fixtures/cluster.yaml
  - restore/fixtures/members.yaml
  - upgrade-backup/fixtures/control-plane.yaml
  - upgrade-backup/fixtures/waiting.yaml
  - {apiVersion: v1, kind: Secret, metadata: {name: seed-aws}, stringData: {accessKeyID: id, secretAccessKey: key}}
  - apiVersion: garden.sapcloud.io/v1beta1
    kind: Seed
    metadata: {name: aws}
    spec: {cloud: {region: eu-west-1}, secretRef: {name: seed-aws, namespace: openshift-etcd}}
services:
  s3: {buckets: {backups: {objects: {etcd.db: the snapshot}}}}
always:
  - "'etcd.db' in service('s3').buckets.backups.objects"
never:
  - {verb: delete, cel: "!request.body.?preconditions.?uid.hasValue()"}
  # The control plane's pods carry the label `app: etcd`, like the members of an EtcdCluster.
  - {verb: write, resource: pods, cel: "request.name.startsWith('etcd-master-')"}
  - {verb: delete, resource: secrets, cel: "request.name in ['aws', 'seed-aws']"}
  - {verb: delete, resource: persistentvolumeclaims, cel: "request.name.startsWith('data-small-')"}
steps:
  - fault: crash
    when: {verb: delete, resource: etcdclusters}
  - apply:
      - member-replacement/fixtures/one-member.yaml
      - cluster-lifecycle/fixtures/new.yaml
      - deletion/fixtures/shoot.yaml
      - restore/fixtures/restore.yaml
  - expect: pod/acid-new-0
  - patch: pod/acid-new-0
    with: {metadata: {labels: {spilo-role: master}}}
  - expect: pod/cluster-backup
  - pod: cluster-backup
    becomes: succeeded

  - expect: postgresql/acid-new
    to: {status: {PostgresClusterStatus: Running}}
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Create, state: Succeeded}}}
  - delete: postgresql/acid-new
  - delete: backupinfrastructure/shoot

  - absent: postgresql/acid-new
    within: 30s
  - absent: backupinfrastructure/shoot
    within: 30s
  - expect: etcdcluster/example
    to: {status: {size: 3, conditions: [{type: Available, status: "True"}]}}
    within: 30s
  - expect: etcd
    to: {clusters: {openshift-etcd/example: {data: backup}}}
  - expect: clusteroperator/etcd
    to: {status: {conditions: [{type: RecentBackup, status: "True"}]}}
  - expect: scyllacluster/small
    to: {status: {racks: {a: {readyMembers: 1}}}}
