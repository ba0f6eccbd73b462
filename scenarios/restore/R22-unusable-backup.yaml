description: A backup that etcd could not use fails the restore at once, and the cluster runs on untouched.
tags: [restore, R22, RH1]
cases:
  # An object in Glacier answers a HEAD, but cannot be read.
  archive-tier:
    s3: {refuse: {get-object: InvalidObjectState}}
    why: "it is archived, and must be thawed first (InvalidObjectState: The request was refused)"
  # The seed pod would not unpack it.
  compressed:
    s3: {buckets: {backups: {objects: {etcd.db: {base64: H4sIAAAAAAACA2NggAAWKP32Fs9bJhBDAMJnZkAFTFCaFUozQmm+M+v9LuwJMQcASi79+lAAAAA=}}}}}
    why: it is a gzip archive, not an etcd snapshot; store it unpacked
  # The upload broke off after the first page's header.
  cut-short:
    s3: {buckets: {backups: {objects: {etcd.db: {base64: AAAAAAAAAAAEAAAAAAAAAO3aDO0CAAAAABAAAAAAAAADAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAFAAAAAAAAAAEAAAAAAAAADsyvTtC8VDc=}}}}}
    why: "it is cut short: it has 80 bytes, and a whole snapshot would have at least 20512"
  damaged:
    s3: {buckets: {backups: {objects: {etcd.db: {base64: AAAAAAAAAAAEAAAAAAAAAO3aDO0CAAAAABAAAAAAAAADAAAAAAAAAAAAAAAAAAAAAgAAAAAAAAAFAAAAAAAAAAEAAAAAAAAADsyvTtC8VAA=}}}}}
    why: "it is damaged: its content does not match its checksum"
  # A web page was saved in place of the backup.
  no-snapshot:
    s3: {buckets: {backups: {objects: {etcd.db: {base64: PGh0bWw+UGxlYXNlIHNpZ24gaW48L2h0bWw+}}}}}
    why: it is not an etcd snapshot
services:
  s3: ${case.s3}
include: [_untouched.yaml]
given: [fixtures/members.yaml, fixtures/claims.yaml]
never:
  - {verb: write, resource: persistentvolumeclaims}
steps:
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {metadata: {finalizers: null}, status: {phase: Failed, succeeded: false}}
  - expect: etcdrestore/example
    to: {status: {reason: "failed to read backup file(backups/etcd.db): ${case.why}"}}
