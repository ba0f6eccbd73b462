# The scenario gives a restore from some store. Its backup must come out of the endpoint.
include: [_store.yaml]
settings: {controllers: [restore]}
kubelet: manual
given: [fixtures/cluster.yaml]
steps:
  - expect: etcdrestore/example
    to: {status: {phase: Seeding}}
  - expect: pods
    count: 1
  - call: backup
    path: /v1/backup/example?namespace=default&uid=${objects('etcdrestores')[0].metadata.uid}
    headers: {authorization: "Basic ${objects('secrets').filter(s, has(s.data.login))[0].data.login}"}
    to: {status: 200}
    cel: self.body.contains('the snapshot')
