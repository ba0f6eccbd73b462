description: Other people's labels and fields, and a restart, cause no write.
tags: [cluster-lifecycle, P5]
include: [_running.yaml]
never: [{verb: write, cel: "!(request.resource in ['events', 'postgresqls'])"}, {service: sql, verb: write}]
steps:
  - {patch: pg/acid-db, with: {metadata: {labels: {env: test}, annotations: {note: hello}}}}
  - {patch: service/acid-db, with: {metadata: {labels: {env: test}, annotations: {note: hello}}}}
  - {patch: sts/acid-db, with: {spec: {revisionHistoryLimit: 3}}}
  - restart: operator
  - {expect: requests, when: {service: sql, verb: read-catalogue}}
  - {expect: requests, when: {verb: write}, count: 0, for: 2s}
