description: A snapshot whose header does not match its checksum fails the restore.
tags: [restore, R22, RH1]
include: [_bad-backup.yaml]
services:
  s3:
    buckets:
      backups:
        objects:
          etcd.db: {base64: AAAAAAAAAAAEAAAAAAAAAO3aDO0CAAAAABAAAAAAAAADAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAFAAAAAAAAAAEAAAAAAAAADsyvTtC8VAA=}
steps:
  - expect: etcdrestore/example
    to: {status: {reason: "failed to read backup file(backups/etcd.db): it is damaged: its content does not match its checksum"}}
