description: An edit of the cluster replaces a seed pod that is not ready, without using up an attempt.
tags: [restore, R26]
include: [_seeding.yaml]
steps:
  - patch: etcdcluster/example
    with: {spec: {repository: mirror.example.com/etcd, version: 3.5.21}}
  - expect: pods
    to: {spec: {containers: [{image: "mirror.example.com/etcd:v3.5.21"}]}}
  - pod: ${objects('pods')[0].metadata.name}
    becomes: ready
  - expect: etcdrestore/example
    to: {status: {succeeded: true, seedAttempt: 1}}
