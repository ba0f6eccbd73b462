description: A cluster that names no version keeps the one that it runs, for a new member and through a restore.
tags: [restore, C20]
include: [_restore.yaml]
settings: {controllers: [restore, etcd-cluster]}
given: [fixtures/members.yaml]
never:
  - {verb: create, resource: pods, cel: "request.body.spec.containers[0].image != 'quay.io/coreos/etcd:v3.2.13'"}
steps:
  - patch: etcdcluster/example
    with: {spec: {size: 4}}
  - expect: etcdcluster/example
    cel: size(self.status.members.ready) == 4
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: {succeeded: true, etcdVersion: 3.2.13}}
  - expect: etcdcluster/example
    to: {spec: {version: null}, status: {size: 4, currentVersion: 3.2.13}}
