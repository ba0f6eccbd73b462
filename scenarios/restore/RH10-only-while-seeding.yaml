description: The backup is no longer served once the restore has ended, nor under the old uid to a restore made again.
tags: [restore, RH10, R20]
include: [_seeding.yaml]
steps:
  - pod: ${objects('pods')[0].metadata.name}
    becomes: ready
  - expect: etcdrestore/example
    to: {status: {succeeded: true}}
  - call: backup
    path: &path /v1/backup/example?namespace=default&uid=${restore.metadata.uid}
    headers: &login {authorization: "Basic ${credentials.data.login}"}
    to: {status: 404, body: "the restore is not seeding\n"}
  - delete: etcdrestore/example
  - absent: etcdrestore/example
  - apply: fixtures/restore.yaml
  - expect: etcdrestore/example
    to: {status: {phase: Seeding}}
  - call: backup
    path: *path
    headers: *login
    to: {status: 404}
