description: A pod that a bad edit left Pending is replaced when the edit is taken back.
tags: [member-replacement, M40]
include: [_running.yaml]
never: [{verb: delete, resource: persistentvolumeclaims}, {verb: delete, name: db-dc-a-0}]
steps:
  - patch: scyllacluster/db
    with:
      spec:
        datacenter:
          racks:
            - name: a
              members: 2
              storage: {capacity: 1Gi}
              volumes: [{name: dumps, persistentVolumeClaim: {claimName: missing}}]
  - {expect: pod/db-dc-a-1, to: {status: {phase: Pending}}, within: 20s}
  - patch: scyllacluster/db
    with: {spec: {datacenter: {racks: [{name: a, members: 2, storage: {capacity: 1Gi}}]}}}
  - {expect: scyllacluster/db, to: {status: {message: null, racks: {a: {members: 2, readyMembers: 2, conditions: null}}}}, within: 40s}
