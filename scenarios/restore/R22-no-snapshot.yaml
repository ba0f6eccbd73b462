description: A web page that was saved in place of the backup fails the restore.
tags: [restore, R22, RH1]
include: [_bad-backup.yaml]
services:
  s3:
    buckets:
      backups:
        objects:
          etcd.db: {base64: PGh0bWw+UGxlYXNlIHNpZ24gaW48L2h0bWw+}
steps:
  - expect: etcdrestore/example
    to: {status: {reason: "failed to read backup file(backups/etcd.db): it is not an etcd snapshot"}}
