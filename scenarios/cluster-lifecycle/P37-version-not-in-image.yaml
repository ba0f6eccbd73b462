description: A version that the image lacks is invalid with nothing made, and one that it has runs in the current image.
tags: [cluster-lifecycle, P37, bad-input]
include: [_base.yaml]
x-spec: &spec {teamId: acid, numberOfInstances: 1, postgresql: {version: "14"}, volume: {size: 1Gi}}
steps:
  - apply:
      - {apiVersion: acid.zalan.do/v1, kind: postgresql, metadata: {name: acid-old}, spec: {<<: *spec, postgresql: {version: "12"}}}
      - {apiVersion: acid.zalan.do/v1, kind: postgresql, metadata: {name: acid-new}, spec: {<<: *spec, postgresql: {version: "17"}, dockerImage: "ghcr.io/zalando/spilo-16:3.3-p1"}}
  - expect: pg
    count: 2
    to: {metadata: {finalizers: null}, status: {PostgresClusterStatus: Invalid, PostgresVersion: null}}
    cel: self.status.Message.contains('has no Postgres ' + self.spec.postgresql.version)
  - {absent: services, selector: application=spilo}
  - {patch: pg/acid-new, with: {spec: {dockerImage: null}}}
  - expect: pod/acid-new-0
    to:
      spec:
        terminationGracePeriodSeconds: 300
        volumes: [{name: dshm, emptyDir: {medium: Memory}}]
        containers:
          - image: ghcr.io/zalando/spilo-18:4.1-p2
            env: [{name: PGVERSION, value: "17"}]
            volumeMounts: [{name: dshm, mountPath: /dev/shm}]
  - {patch: pod/acid-new-0, with: {metadata: {labels: {spilo-role: master}}}}
  - {expect: pg/acid-new, to: {status: {PostgresClusterStatus: Running, PostgresVersion: "17"}}}
