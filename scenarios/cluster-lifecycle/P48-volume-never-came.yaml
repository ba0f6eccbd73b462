description: A class and a size for which no volume ever came can be corrected, which makes the empty claim and its pod anew.
tags: [cluster-lifecycle, P48]
include: [_base.yaml]
kubelet: manual
steps:
  - apply:
      apiVersion: acid.zalan.do/v1
      kind: postgresql
      metadata: {name: acid-db}
      spec: {teamId: acid, numberOfInstances: 1, postgresql: {version: "14"}, volume: {size: 10Ti, storageClass: typo}}
  - {expect: pvc/pgdata-acid-db-0, to: {status: {phase: Pending}}}
  - {patch: pg/acid-db, with: {spec: {volume: {size: 10Gi, storageClass: standard}}}}
  - {expect: pvc/pgdata-acid-db-0, to: {spec: {storageClassName: standard, resources: {requests: {storage: 10Gi}}}}, within: 30s}
  - {pod: acid-db-0, becomes: ready}
  - {patch: pod/acid-db-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {expect: pg/acid-db, to: {status: {PostgresClusterStatus: Running}}}
