description: Each rack gets its own StatefulSet and status, and Alternator takes the place of Thrift.
tags: [member-replacement, M2]
include: [_base.yaml]
steps:
  - apply:
      apiVersion: scylla.scylladb.com/v1
      kind: ScyllaCluster
      metadata: {name: db}
      spec:
        version: 4.4.2
        repository: mirror.example/scylla
        alternator: {port: 8000}
        datacenter:
          name: dc
          racks:
            - {name: a, members: 1, storage: {capacity: 1Gi}}
            - name: b
              members: 1
              storage: {capacity: 2Gi, storageClassName: fast}
              resources: {limits: {cpu: 0.5, memory: 1024Mi}}
              placement: {tolerations: [{key: role, operator: Exists}]}
              volumes: [{name: dumps, emptyDir: {}}]
              volumeMounts: [{name: dumps, mountPath: /dumps}]
  - expect: scyllacluster/db
    to: {status: {racks: {a: {members: 1, readyMembers: 1}, b: {members: 1, readyMembers: 1}}}}
    within: 20s
  - expect: services
    selector: scylla/rack
    to: {spec: {ports: [{name: alternator, port: 8000}]}}
    cel: "!self.spec.ports.exists(p, p.name == 'thrift')"
    count: 2
  - expect: statefulset/db-dc-b
    to:
      metadata: {generation: 1}
      spec:
        template:
          spec:
            tolerations: [{key: role}]
            containers:
              - image: mirror.example/scylla:4.4.2
                resources: {limits: {cpu: 500m, memory: 1Gi}}
                volumeMounts: [{mountPath: /var/lib/scylla}, {mountPath: /dumps}]
        volumeClaimTemplates: [{spec: {storageClassName: fast, resources: {requests: {storage: 2Gi}}}}]
