description: A user whose Secret is deleted gets a new password, in the Secret first and then in Postgres.
tags: [cluster-lifecycle, P25]
include: [_running.yaml]
steps:
  - delete: secret/app.acid-db.credentials.postgresql.acid.zalan.do
  - expect: secret/app.acid-db.credentials.postgresql.acid.zalan.do
    cel: size(base64.decode(self.data.password)) == 64
  - {expect: sql, to: {servers: {acid-db: {roles: {app: {password: secret}}}}}}
  - {expect: requests, when: {service: sql, verb: alter-role, name: app}, count: 1}
