description: A broken kubeconfig does not keep the bucket, and the namespace then needs neither S3's keys nor the region.
tags: [deletion, D38]
include: [_in-seed-cluster.yaml]
steps:
  - patch: secret/seed-aws
    with: {stringData: {kubeconfig: "["}}
  - delete: backupinfrastructure/shoot
  - expect: backupinfrastructure/shoot
    to: {status: {lastOperation: {type: Delete, state: Error, progress: 33}}}
    cel: self.status.lastError.description.contains('kubeconfig')
  - expect: s3
    to: {buckets: {shoot: null}}
  - patch: seed/aws
    with: {spec: {cloud: null}}
  - patch: secret/seed-aws
    with: {data: {accessKeyID: null, secretAccessKey: null}, stringData: {kubeconfig: "${kubeconfig('seed')}"}}
  - absent: backupinfrastructure/shoot
    within: 40s
  - absent: namespace/backup--shoot
    in: seed
