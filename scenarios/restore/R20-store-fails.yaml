description: A store that fails gives a 500, and one that fails in mid-stream breaks the connection.
tags: [restore, R20]
include: [_seeding.yaml]
steps:
  - set: s3
    with: {breakAfter: 4}
  - call: backup
    path: &path /v1/backup/example?namespace=default&uid=${restore.metadata.uid}
    headers: &login {authorization: "Basic ${credentials.data.login}"}
    to: {broken: true}
  - set: s3
    with: {breakAfter: null, buckets: {backups: {objects: {etcd.db: null}}}}
  - call: backup
    path: *path
    headers: *login
    to: {status: 500}
    cel: self.body.matches('^failed to read backup file.backups/etcd.db.[^\n]*\n$')
