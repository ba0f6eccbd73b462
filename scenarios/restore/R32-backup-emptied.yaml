description: A backup that is emptied between its proof and the cluster's deletion fails the restore, and the cluster stays.
tags: [restore, R32]
include: [_interrupted.yaml]
steps:
  - set: s3
    with: {buckets: {backups: {objects: {etcd.db: ""}}}}
  - start: operator
  - expect: etcdrestore/example
    to: {metadata: {finalizers: null}, status: {reason: "failed to read backup file(backups/etcd.db): it is empty"}}
  - expect: etcdcluster/example
    cel: self.metadata.uid == original.metadata.uid
