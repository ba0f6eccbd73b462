description: An edit that spoils a running cluster's spec changes nothing but the status, whatever else it asks for.
tags: [member-replacement, bad-input]
include: [_running.yaml]
never: [{verb: write, resource: services}, {verb: write, resource: statefulsets}, {verb: delete}]
steps:
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [{name: a, members: 1, storage: {capacity: 1Gi}, resources: {limits: {cpu: all}}}]}}}
  - expect: scyllacluster/db
    cel: self.status.message.startsWith('spec.datacenter.racks[0].resources.limits.cpu')
  - patch: scyllacluster/db
    with: {spec: {datacenter: {name: East Coast}}}
  - expect: scyllacluster/db
    to: {status: {observedGeneration: 3, racks: {a: {members: 2}}}}
    cel: self.status.message.startsWith('spec.datacenter.name')
