description: A changed parameter is in Patroni's store before the first pod restarts for it.
tags: [cluster-lifecycle, P39]
include: [_patroni.yaml]
never:
  - verb: delete
    cel: "!objects('ep').exists(e, e.metadata.?annotations.?config.orValue('').contains('\"max_connections\":\"200\"'))"
steps:
  - {remember: pod/acid-db-1, as: replica}
  - {patch: pg/acid-db, with: {spec: {postgresql: {parameters: {max_connections: "200"}}}}}
  - {expect: pod/acid-db-1, cel: self.metadata.uid != replica.metadata.uid}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Updating}}}
