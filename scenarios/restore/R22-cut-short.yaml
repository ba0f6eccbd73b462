description: A snapshot whose upload broke off after its first page's header fails the restore.
tags: [restore, R22, RH1]
include: [_bad-backup.yaml]
services:
  s3:
    buckets:
      backups:
        objects:
          etcd.db: {base64: AAAAAAAAAAAEAAAAAAAAAO3aDO0CAAAAABAAAAAAAAADAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAFAAAAAAAAAAEAAAAAAAAADsyvTtC8VDc=}
steps:
  - expect: etcdrestore/example
    to: {status: {reason: "failed to read backup file(backups/etcd.db): it is cut short: it has 80 bytes, and a whole snapshot would have at least 20512"}}
