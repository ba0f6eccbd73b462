# A backup in S3, and the secret that opens it.
include: [_invariants.yaml]
given: [fixtures/aws.yaml]
services:
  s3: {buckets: {backups: {objects: {etcd.db: the snapshot}}}}
