description: An object that was overwritten after its check never reaches the seed pod whole, even if it is a sound snapshot.
tags: [restore, R23]
include: [_seeding.yaml]
steps:
  - set: s3
    with: {buckets: {backups: {objects: {etcd.db: a later snapshot of the same size}}}}
  - call: backup
    path: &path /v1/backup/example?namespace=default&uid=${restore.metadata.uid}
    headers: &login {authorization: "Basic ${credentials.data.login}"}
    to: {broken: true}
    cel: "!self.body.contains('later')"
  - set: s3
    with: {buckets: {backups: {objects: {etcd.db: {base64: AAAA}}}}}
  - call: backup
    path: *path
    headers: *login
    to: {status: 500, body: "failed to read backup file(backups/etcd.db): it has changed since the restore checked it\n"}
