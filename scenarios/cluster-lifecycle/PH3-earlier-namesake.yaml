description: A child of an earlier manifest of the same name is waited for, and neither adopted nor deleted.
tags: [cluster-lifecycle, PH3]
include: [_base.yaml]
given:
  - apiVersion: v1
    kind: Service
    metadata:
      name: acid-new
      labels: {application: spilo, cluster-name: acid-new}
      finalizers: [example.com/keep]
      ownerReferences: [{apiVersion: acid.zalan.do/v1, kind: postgresql, name: acid-new, uid: earlier, controller: true}]
    spec: {ports: [{port: 5432}]}
steps:
  - apply: fixtures/new.yaml
  - {expect: pg/acid-new, to: {status: {PostgresClusterStatus: Creating}}, for: 4s}
  - absent: sts/acid-new
  - {expect: service/acid-new, cel: has(self.metadata.deletionTimestamp), within: 40s}
  - {patch: service/acid-new, with: {metadata: {finalizers: null}}}
  - expect: pod/acid-new-0
  - {patch: pod/acid-new-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {expect: pg/acid-new, to: {status: {PostgresClusterStatus: Running}}}
