description: An edit during Seeding points neither the seed pod nor the store's credentials anywhere else.
tags: [restore, R23]
include: [_seeding.yaml]
services:
  s3: {buckets: {others: {objects: {private.db: not for this restore}}}}
never:
  - {service: s3, name: others/private.db}
steps:
  - patch: etcdrestore/example
    with: {spec: {s3: {path: others/private.db, endpoint: "http://elsewhere.mock.test"}}}
  - restart: operator
  - call: backup
    path: /v1/backup/example?namespace=default&uid=${restore.metadata.uid}
    headers: {authorization: "Basic ${credentials.data.login}"}
    to: {status: 200}
    cel: self.body.contains('the snapshot')
