description: A cluster is not deleted for a backup that another snapshot has replaced, which the seed pod would never get.
tags: [restore, R32, R23]
include: [_interrupted.yaml]
steps:
  - set: s3
    with: {buckets: {backups: {objects: {etcd.db: a later snapshot}}}}
  - start: operator
  - expect: etcdrestore/example
    to: {status: {reason: "failed to read backup file(backups/etcd.db): it has changed since the restore checked it"}}
  - expect: etcdcluster/example
    cel: self.metadata.uid == original.metadata.uid
