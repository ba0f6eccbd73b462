description: Our fields of edited children are restored, and what Patroni keeps in the Endpoints stays.
tags: [cluster-lifecycle, P21]
include: [_running.yaml]
steps:
  - {patch: service/acid-db, with: {spec: {selector: {app: other}, ports: [{port: 1}]}}}
  - {expect: service/acid-db, to: {spec: {selector: null, ports: [{name: postgresql, port: 5432}]}}}
  - {patch: pdb/postgres-acid-db-pdb, with: {spec: {minAvailable: null, maxUnavailable: 1}}}
  - {expect: pdb/postgres-acid-db-pdb, to: {spec: {minAvailable: 1, maxUnavailable: null}}}
  - patch: endpoints/acid-db
    with:
      metadata: {labels: null, annotations: {leader: acid-db-0}}
      subsets: &patronis [{addresses: [{ip: 192.0.2.7}], ports: [{name: postgresql, port: 5432}]}]
  - expect: endpoints/acid-db
    to: {metadata: {labels: {application: spilo, spilo-role: master}, annotations: {leader: acid-db-0}}, subsets: *patronis}
