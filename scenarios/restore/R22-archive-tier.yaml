description: An object in Glacier answers a HEAD but cannot be read, and fails the restore at once.
tags: [restore, R22, RH1]
include: [_bad-backup.yaml]
services:
  s3: {refuse: {get-object: InvalidObjectState}}
steps:
  - expect: etcdrestore/example
    to: {status: {reason: "failed to read backup file(backups/etcd.db): it is archived, and must be thawed first (InvalidObjectState: The request was refused)"}}
