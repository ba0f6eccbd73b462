description: A replica that is promoted just before its restart is spared, and the former master goes first.
tags: [cluster-lifecycle, PH11]
include: [_pair.yaml]
steps:
  - {remember: pod/acid-db-1, as: promoted}
  - {hold: restart, when: {verb: delete, resource: pods}}
  - {patch: pg/acid-db, with: {spec: {patroni: {ttl: 20}}}}
  - {patch: pod/acid-db-0, with: {metadata: {labels: {spilo-role: replica}}}}
  - {patch: pod/acid-db-1, with: {metadata: {labels: {spilo-role: master}}}}
  - release: restart
  - {expect: pod/acid-db-0, cel: self.metadata.uid != oldPod.metadata.uid}
  - {expect: pod/acid-db-1, to: {metadata: {uid: "${promoted.metadata.uid}", deletionTimestamp: null}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Updating, PodMissingSince: null}}}
