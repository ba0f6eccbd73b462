description: A profile with temporary keys and no region reads a backup in a bucket outside AWS's default region.
tags: [restore, R31]
include: [_serving.yaml]
given:
  - apiVersion: v1
    kind: Secret
    metadata: {name: aws}
    stringData:
      credentials: |
        [default]
        aws_access_key_id = classified-id
        aws_secret_access_key = classified-key
        aws_session_token = temporary/token+1=
  - fixtures/restore.yaml
services:
  s3: {sessionToken: temporary/token+1=, buckets: {backups: {region: ap-south-1}}}
