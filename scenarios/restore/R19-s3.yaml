description: While the restore is seeding, the endpoint hands out the bytes of a backup in S3.
tags: [restore, R19]
include: [_seeding.yaml]
steps:
  - call: backup
    path: /v1/backup/example?namespace=default&uid=${restore.metadata.uid}
    headers: {authorization: "Basic ${credentials.data.login}"}
    to: {status: 200, headers: {content-length: "5152"}}
    cel: self.body.contains('the snapshot')
