description: A compressed backup fails the restore, since the seed pod would not unpack it.
tags: [restore, R22, RH1]
include: [_bad-backup.yaml]
services:
  s3:
    buckets:
      backups:
        objects:
          etcd.db: {base64: H4sIAAAAAAACA2NggAAWKP32Fs9bJhBDAMJnZkAFTFCaFUozQmm+M+v9LuwJMQcASi79+lAAAAA=}
steps:
  - expect: etcdrestore/example
    to: {status: {reason: "failed to read backup file(backups/etcd.db): it is a gzip archive, not an etcd snapshot; store it unpacked"}}
