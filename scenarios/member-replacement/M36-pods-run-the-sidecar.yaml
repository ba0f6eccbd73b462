description: A member's pod copies the sidecar in, runs Scylla under it, and is probed through it.
tags: [member-replacement, M36]
include: [_base.yaml]
steps:
  - apply:
      apiVersion: scylla.scylladb.com/v1
      kind: ScyllaCluster
      metadata: {name: db}
      spec:
        version: 4.4.2
        alternator: {port: 8000, writeIsolation: only_rmw_uses_lwt}
        datacenter: {name: dc, racks: [{name: a, members: 1, storage: {capacity: 1Gi}, resources: {limits: {cpu: 2}}}]}
  - {expect: scyllacluster/db, to: {status: {sidecar: true, racks: {a: {readyMembers: 1, stale: false}}}}}
  - expect: pod/db-dc-a-0
    to:
      spec:
        initContainers: [{image: "operator:1", args: [install-sidecar, /mnt/understudy]}]
        containers:
          - command: [/mnt/understudy/understudy-operator, sidecar]
            args: [--rack=a, --smp=2, --alternator-port=8000, --alternator-write-isolation=only_rmw_uses_lwt]
            readinessProbe: {httpGet: {path: /readyz}}
            livenessProbe: {httpGet: {path: /healthz}}
  - {expect: statefulset/db-dc-a, to: {metadata: {generation: 1}}}
