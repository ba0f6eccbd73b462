description: A field that is not implemented, and without which the data would fare differently, is invalid with nothing made.
tags: [cluster-lifecycle, P38, bad-input]
include: [_base.yaml]
x-spec: &spec {teamId: acid, numberOfInstances: 1, postgresql: {version: "14"}, volume: {size: 1Gi}}
never: [{verb: create, cel: request.resource != 'events'}]
steps:
  - apply:
      - {apiVersion: acid.zalan.do/v1, kind: postgresql, metadata: {name: acid-standby}, spec: {<<: *spec, standby: {s3_wal_path: "s3://wal/acid-db"}}}
      - {apiVersion: acid.zalan.do/v1, kind: postgresql, metadata: {name: acid-clone}, spec: {<<: *spec, clone: {cluster: acid-db}}}
      - {apiVersion: acid.zalan.do/v1, kind: postgresql, metadata: {name: acid-backup}, spec: {<<: *spec, enableLogicalBackup: true}}
      - {apiVersion: acid.zalan.do/v1, kind: postgresql, metadata: {name: acid-subpath}, spec: {<<: *spec, volume: {size: 1Gi, subPath: db}}}
  - {expect: pg, count: 4, to: {status: {PostgresClusterStatus: Invalid}}, cel: self.status.Message.contains('is not supported')}
  - expect: pg/acid-clone
    to: {status: {Message: "spec.clone: is not supported, and without it the database would start empty"}}
