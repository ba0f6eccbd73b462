description: Wrong types, quantities and windows make a manifest Invalid, and break neither the first list nor the watch.
tags: [cluster-lifecycle, P9, bad-input]
include: [_base.yaml]
x-pg: &pg {apiVersion: acid.zalan.do/v1, kind: postgresql}
x-spec: &spec {teamId: acid, numberOfInstances: 1, postgresql: {version: "14"}, volume: {size: 1Gi}}
x-invalid: &invalid {status: {PostgresClusterStatus: Invalid}}
given:
  - {<<: *pg, metadata: {name: acid-type}, spec: {<<: *spec, numberOfInstances: two}}
never: [{verb: create, cel: request.resource != 'events'}]
steps:
  - {expect: pg/acid-type, to: *invalid, cel: self.status.Message.startsWith('spec.numberOfInstances')}
  - apply:
      - {<<: *pg, metadata: {name: acid-list}, spec: {<<: *spec, users: [app]}}
      - {<<: *pg, metadata: {name: acid-size}, spec: {<<: *spec, volume: {size: plenty}}}
      - {<<: *pg, metadata: {name: acid-window}, spec: {<<: *spec, maintenanceWindows: ["Sat:04:00-01:00"]}}
  - {expect: pg/acid-list, to: *invalid, cel: self.status.Message.startsWith('spec.users')}
  - {expect: pg/acid-size, to: *invalid, cel: self.status.Message.startsWith('spec.volume.size')}
  - {expect: pg/acid-window, to: *invalid, cel: "self.status.Message.startsWith('spec.maintenanceWindows[0]')"}
