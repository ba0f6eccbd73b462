description: The endpoint refuses a request with no name, an unknown restore or a wrong uid, in one line.
tags: [restore, R20]
include: [_seeding.yaml]
never:
  - {service: s3, cel: "objects('etcdrestores').exists(r, r.?status.?phase.orValue('') == 'Seeding')"}
x-unknown: &unknown {status: 404, body: "no restore has this name, namespace and uid\n"}
steps:
  - call: backup
    path: /v1/backup/?namespace=default&uid=${restore.metadata.uid}
    to: {status: 404}
  - call: backup
    path: /v1/backup/other?namespace=default&uid=${restore.metadata.uid}
    to: *unknown
  - call: backup
    path: /v1/backup/example?uid=${restore.metadata.uid}
    to: *unknown
  - call: backup
    path: /v1/backup/example?namespace=default
    to: *unknown
  - call: backup
    path: /v1/backup/example?namespace=default&uid=wrong
    to: *unknown
